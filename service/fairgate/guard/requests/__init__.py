"""The two routes' bodies, whose text is whose in them, and their variants. Start at `prepare.py`."""
