"""One scoring job, from its request to its result."""
