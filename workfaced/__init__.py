"""Keeps a coding agent's notes across compaction. docs/architecture.md is the map, and defines the words."""
