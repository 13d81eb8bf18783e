"""The table, and what is said about it."""
