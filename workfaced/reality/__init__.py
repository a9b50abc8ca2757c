"""Every look at git and at the paths that the notes name, and what that shows against the notes."""
