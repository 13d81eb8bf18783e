"""Threads, progress, cancelling, costs and compiling."""
