"""Tells flags from text before Typer does. It would find a `-t` inside an entry such as "- the build passed"."""

SHORT_FLAGS = {"-h": "--help", "-t": "--tranche"}
# The verbs that take unquoted words, each with its own flags.
_FLAGS_AMONG_TEXT = {"log": (), "note": (), "archive": ("--keep",), "search": ("--all", "--json")}
_TAKE_A_VALUE = ("--tranche", "--session", "--keep")


def spelled_out(words: list[str]) -> list[str]:
    """Return the words with long flags only and, for a verb that takes text, with that text after a `--`."""
    if words and words[0] in _FLAGS_AMONG_TEXT:
        flags, text = _flags_and_text(words[1:], ("--tranche", "--session", *_FLAGS_AMONG_TEXT[words[0]]))
        return [words[0], *flags, "--", *text]
    end = words.index("--") if "--" in words else len(words)
    return [*(SHORT_FLAGS.get(word, word) for word in words[:end]), *words[end:]]


def _flags_and_text(words: list[str], known: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """Text often quotes a command, as in `ran docker build -t shop .`, so a short flag counts only at either end."""
    flags: list[str] = []
    text: list[str] = []
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word == "--" and not text:
            return flags, rest
        if word.partition("=")[0] == "-t" and (not text or len(rest) == (0 if "=" in word else 1)):
            word = f"--tranche{word[2:]}"
        if word in ("-h", "--help") and not text:
            flags.append("--help")
        elif word.partition("=")[0] not in known:
            text.append(word)
        elif word in _TAKE_A_VALUE and not rest:
            return [*flags, f"{word}="], text  # which is refused as empty
        else:
            flags += [word, rest.pop(0)] if word in _TAKE_A_VALUE else [word]
    return flags, text
