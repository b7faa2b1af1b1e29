"""The Fairgate service. `fairgate.audit` and `fairgate.fairness` are public; reach the rest over HTTP."""
