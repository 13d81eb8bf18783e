"""Webhooks. A delivery is written by the step that causes it, and sent later by the beat role."""
