"""The ways in which a request ends without its result."""

REINSTALL = "Run `workface install`."


class Refusal(Exception):
    """It cannot be done. The message names the cause and the way on, and is shown as it is."""


class CheckFailed(Refusal):
    """The installation cannot work. The arguments are what was found, and the fix."""

    def __str__(self) -> str:
        return ". ".join(self.args)


class Retry(Exception):
    """The daemon would have to wait, and so would every other session. The client's fallback takes the request."""
