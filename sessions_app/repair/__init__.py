"""The log is the truth: these compare the projections with it, and make them agree."""
