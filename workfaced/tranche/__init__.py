"""The one way to read or change a tranche: its folder, and what this machine knows of it."""
