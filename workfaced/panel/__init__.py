"""`workface panel`: the live panel, in any terminal."""
