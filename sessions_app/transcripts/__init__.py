"""Transcripts in and out. docs/transcripts.md describes what each format carries."""
