"""What the verbs do with a tranche: choose it, edit it, and view it."""
