"""Loops and leases: draining the stream, running jobs and running probes."""
