"""Which pairs to ask next, asking them, and when to stop."""
