"""The stored form of a request and its answer, and the step that upgrades old ones. Start at `formats.py`."""
