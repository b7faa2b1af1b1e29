"""One request, from its body to the answer that is served. Start at `decide.py`."""
