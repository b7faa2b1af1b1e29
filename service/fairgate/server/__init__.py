"""The gateway: the only place that knows FastAPI, SQL or Redis. Start at `pipeline.py`."""
