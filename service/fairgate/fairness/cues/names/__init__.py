"""The person's name: what it is, and where a text mentions it."""
