"""What can be asked: the verbs, and the steps of a session's life. Nothing here knows a host."""
