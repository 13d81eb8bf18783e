"""What the pages show of a job's result."""
