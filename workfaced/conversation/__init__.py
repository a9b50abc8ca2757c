"""A session's conversation, in the form that every host's reader gives it."""
