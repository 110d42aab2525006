"""The append-only log and its delivery. It knows no session rule."""
