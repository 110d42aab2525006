"""The operator's tools: the admin, metrics and system checks."""
