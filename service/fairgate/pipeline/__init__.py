"""One request, from its body to its record. Start at `recommend.py`."""
