"""Cues: words in free text that give an attribute away. `reader.py` finds, masks and rewrites them."""
