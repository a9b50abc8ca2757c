"""Installing, removing, diagnosing and demonstrating."""
