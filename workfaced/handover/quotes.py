"""Quotes messages from a conversation in a hand-over."""

import re
from collections.abc import Iterable, Iterator

from msgspec import structs

from workfaced.conversation.message import Message
from workfaced.handover.gate import SafeText, sanitize
from workfaced.handover.templates import quote
from workfaced.notes.curated import Curated
from workfaced.notes.redaction import without_redacted
from workfaced.notes.secrets import masked
from workfaced.notes.text import utf16_len, utf16_prefix

PLACEHOLDER = "[The conversation was quoted here. We keep no copy of that.]"
ACTIVITY_PLACEHOLDER = "[What the session had done was quoted here. We keep no copy of that.]"
# However little room there is, one message may take this much of it.
LEAST_SHARE = 480
QUESTION_LENGTH = 300
SHORT_ANSWER_LENGTH = 60
_BARE_ANSWER_LENGTH = 20

# A message's own line that would read as the start of another.
_SPEAKER = re.compile(r"(?i)(?<=[\r\n])(?=\W{0,4}(owner|agent)\])")
_CUT = " […cut…] "
_SHORTEST_PIECE = 120
_MARGIN = 600


def cleaned(text: str, curated: Curated) -> SafeText:
    """Pass a conversation's text through the gate. There, whatever only may be a credential is masked too."""
    return sanitize(masked(without_redacted(text, curated.choices.redacted), on_suspicion=True), [curated])


def quote_messages(newest_first: Iterable[Message], curated: Curated, room: int) -> str:
    """Quote as many messages as fit in `room` units, oldest first. No one message takes more than a third of it."""
    lines = []
    longest = max(room // 3, min(room, LEAST_SHARE))
    for message in newest_first:
        is_question = message.kind == "question"
        head = "[agent] " if is_question else f"[{message.kind}] "
        if room <= len(head):
            break
        if not message.text.strip():
            continue
        text = _end_of(message, curated) if is_question else _both_ends_of(message, curated, longest)
        text = _cut_in_the_middle(text, min(longest, room - len(head)))
        if not text:
            break
        lines.append(head + _SPEAKER.sub("> ", text))
        room -= utf16_len(lines[-1]) + 1
    return quote("messages", "\n".join(reversed(lines))) if lines else ""


def _both_ends_of(message: Message, curated: Curated, length: int) -> str:
    # Secrets go before any cut, which could make one unrecognisable. The rest of the gate is slower, so it follows.
    whole = masked(without_redacted(message.text.strip(), curated.choices.redacted), on_suspicion=True)
    return sanitize(_cut_in_the_middle(whole, length + _MARGIN), [curated])


def _end_of(message: Message, curated: Curated) -> str:
    text = _both_ends_of(message, curated, 2 * QUESTION_LENGTH + 2 * _MARGIN)
    return text if len(text) <= QUESTION_LENGTH else f"…{text[-QUESTION_LENGTH:]}"


def with_questions(newest_first: Iterable[Message]) -> Iterator[Message]:
    """Yield the owner's messages. After a short one comes the agent's message that it answers, as a "question"."""
    answer = None
    for message in newest_first:
        if message.kind == "owner":
            answer = None if message.is_kept else message.text.strip()
            yield message
        elif message.kind == "agent" and answer:
            if _needs(answer, message.text.strip()):
                yield structs.replace(message, kind="question")
            answer = None


def _needs(answer: str, question: str) -> bool:
    """Return whether an answer makes little sense without what the agent said before it."""
    is_asked = any(sign in question[-2 * QUESTION_LENGTH :] for sign in "?？؟")
    if is_asked:
        return len(answer) <= SHORT_ANSWER_LENGTH
    return len(answer) <= _BARE_ANSWER_LENGTH < len(question)


def _cut_in_the_middle(text: str, limit: int) -> str:
    if utf16_len(text) <= limit:
        return text
    if limit < _SHORTEST_PIECE:
        return ""
    half = (limit - len(_CUT)) // 2
    return utf16_prefix(text, half) + _CUT + utf16_prefix(text[::-1], half)[::-1]
