"""Reading the answer in a reply, and putting masked names back. Start at `reading.py`."""
