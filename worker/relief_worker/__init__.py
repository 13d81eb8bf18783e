"""Stored state, table reading and the Celery tasks that score tables."""
