"""Search. The index names the passages that have a query's words, and their text has the last word."""
