"""What only this machine has: state.db, and the files beside it."""
