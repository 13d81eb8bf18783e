"""Analyses that a job can ask for beside its weights."""
