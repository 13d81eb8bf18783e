"""How any work gets done: attempts, leases, shards and outbound calls."""
