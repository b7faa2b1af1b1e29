"""Recorded traffic: probing it, alarms, reports on it, and checking its records."""
