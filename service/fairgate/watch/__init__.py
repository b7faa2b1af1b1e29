"""Watching live traffic: alarms, their messages, and what the dashboard shows."""
