"""The guard: one request, from its body to its record. Start at `decide.py`."""
