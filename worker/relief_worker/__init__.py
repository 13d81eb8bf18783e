"""Stored state, and the processes that score tables, check monitors and send webhooks."""
