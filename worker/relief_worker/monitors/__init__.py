"""Drift monitors: a baseline, the rows that have come since, and the checks that compare them.

A check is ordinary work. Its result, the rows that it used up, its alerts and their webhooks are
one commit, which holds only if the monitor has not changed meanwhile. `records` reads monitors,
`checks` and `alerts` read their history, and docs/monitoring.md is the manual.
"""
