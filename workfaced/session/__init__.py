"""The rules of a session, for every host: what it is told, and when.

Nothing here does I/O. `machine.decide` takes an event and the facts that were gathered for it, and returns an outcome.
"""
