"""Serving the application."""
