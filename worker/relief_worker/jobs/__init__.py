"""Scoring jobs: their submission, their run on a worker, and their results."""
