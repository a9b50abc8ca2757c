"""What the owner is shown, as plain data. It imports little, so that the terminal panel starts quickly."""
