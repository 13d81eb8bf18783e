"""Webhooks. A delivery is written by the update that causes it, and sent later by the beat role."""
