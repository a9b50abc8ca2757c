"""Reads what a request needs. Nothing here writes, so any of it may be run again."""
