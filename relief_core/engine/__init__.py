"""The one engine under every algorithm.

Each works through blocks of target rows in three steps:

1. Distances. `tiles` holds the fast kernel, and a `Space` (`dense`, `sparse`) the general one.
2. Neighbours. `nearest` or `radius` turns distances into `Pairs`: who counts, and for how much.
3. Sums. The `Space` adds up each feature's differences over those pairs.

Blocks add up, so `search` spreads them over threads and processes, and nothing needs n x n memory.
docs/engine.md explains why the fast paths are exact.
"""
