"""Runs the rules against the database: each commit holds the log and its projections together."""
