"""Choose what a coding agent remembers. Nothing here is a public Python API; docs/protocol.md names what is."""
