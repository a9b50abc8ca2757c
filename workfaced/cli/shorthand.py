"""The short flags. Typer would find a `-t` inside an entry such as "- the build passed", so we spell them out first."""

SHORT_FLAGS = {"-h": "--help", "-t": "--tranche"}
# Among their words, as in `workface log ran du -h`, a `-h` is one more word.
_TAKE_FREE_TEXT = ("log", "note", "archive", "search")


def spelled_out(words: list[str]) -> list[str]:
    end = words.index("--") if "--" in words else len(words)
    is_free_text = len(words) > 2 and words[0] in _TAKE_FREE_TEXT
    flags = {short: long for short, long in SHORT_FLAGS.items() if not (is_free_text and short == "-h")}
    return [*(flags.get(word, word) for word in words[:end]), *words[end:]]
