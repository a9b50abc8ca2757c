"""Everything that we say to a model. Pure; the longer texts are in wording/."""
