"""Plumbing that every floor uses. It knows nothing of fairness."""
