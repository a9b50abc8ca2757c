"""Keeps a coding agent's notes across compaction. docs/architecture.md is the map, and defines the words."""

import workface_client  # noqa: F401  It stops us on native Windows, before any import fails.
