"""What a session is: its rules, its projections, who may touch it, and the interfaces to it."""
