"""What the command-line clients share: how they start and end, and how they show a session."""
