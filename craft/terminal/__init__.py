"""What the command-line clients share: how they end, and how they show a session."""
