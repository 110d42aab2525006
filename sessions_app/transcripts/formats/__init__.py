"""A module per format, with `recognises` and `read` if it is imported, and `write` if it is exported."""
