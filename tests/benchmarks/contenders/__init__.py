"""The servers that are compared. Each speaks its own protocol behind the same few methods."""
