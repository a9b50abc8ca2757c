"""What the tests, the benchmark and the README's picture share."""
