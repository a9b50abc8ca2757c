"""Adapters: a host's events in, that host's replies out."""
