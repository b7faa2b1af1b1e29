"""Loops and leases: draining the stream, running jobs and probes, and sending messages."""
