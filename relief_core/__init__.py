"""Relief-family feature weighting."""
