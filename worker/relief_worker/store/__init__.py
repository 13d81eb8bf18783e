"""What outlives a process: state in Redis, and files in object storage."""
