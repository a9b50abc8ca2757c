"""The daemon: its socket loop, its watcher and its life; and the fallback that stands in for it."""
