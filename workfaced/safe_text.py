"""Text that may go to a model. Only such text can be shortened for one, so nothing hidden is ever cut in two."""

from workfaced.notes.text import fold, printable, utf16_len, utf16_prefix


class SafeText(str):
    """It has passed the gate, and the marks and labels in it are real."""

    def shortened(self, limit: int, sign: str = "…") -> "SafeText":
        """Return it within that many UTF-16 units, with the sign in place of its end."""
        if utf16_len(self) <= limit:
            return self
        return SafeText(utf16_prefix(self, limit - len(sign)) + sign)

    def ending(self, limit: int, sign: str = "…") -> "SafeText":
        """Return it within that many UTF-16 units, with the sign in place of its start."""
        if utf16_len(self) <= limit:
            return self
        return SafeText(sign + utf16_prefix(self[: -limit - 1 : -1], limit - len(sign))[::-1])

    def on_one_line(self) -> "SafeText":
        return SafeText(printable(fold(self)))

    def trimmed(self, characters: str | None = None) -> "SafeText":
        return SafeText(self.strip(characters))
