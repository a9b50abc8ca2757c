"""Facts from git: which repos the notes concern, and what has been committed in them."""
