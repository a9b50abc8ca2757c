"""The two ways in which a request ends without its result."""


class Refusal(Exception):
    """It cannot be done. The message names the cause and the way on, and is shown as it is."""


class Retry(Exception):
    """The daemon would have to wait, and so would every other session. The client's fallback takes the request."""
