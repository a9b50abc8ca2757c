"""The mod route. The mod forwards each event as a message, and does what the answer says."""
