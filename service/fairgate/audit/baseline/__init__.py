"""Comparing an audit with an earlier one of the same requests: is the model better or worse than it was?"""
