"""Signing in, and the settings, as plain forms. They call the same functions as the API."""
