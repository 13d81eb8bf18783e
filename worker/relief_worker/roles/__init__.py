"""The worker and beat processes."""
