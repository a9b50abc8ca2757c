"""What is in the root, which other machines and other tools may share."""
