"""Anything that answers a question: a server, the in-process model, a Python function, or a cache of one."""
