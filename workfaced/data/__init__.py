"""What state.db holds, as plain data. The rules and the store both use these."""
