"""FACTER. It meets a request at two points, both in `deployment.py`."""
