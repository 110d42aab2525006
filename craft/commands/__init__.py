"""The commands that are clients of a server, and so need no database."""
