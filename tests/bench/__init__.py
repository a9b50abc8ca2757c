"""`make bench` and `make soak`. They report; only the soak can fail, and never for being slow."""
