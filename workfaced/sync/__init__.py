"""`workface sync`. It is all that uses the network, and it runs in the owner's own process, never in the daemon."""
