"""Real processes under real faults, and a checker for what they did. docs/fault-testing.md explains it."""
