"""Quotes messages from a conversation in a hand-over."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from msgspec import structs

from workfaced.conversation.message import Said
from workfaced.gate import Gate
from workfaced.handover.templates import quote
from workfaced.notes.text import has_question_mark, utf16_len
from workfaced.safe_text import SafeText

PLACEHOLDER = "[The conversation was quoted here. We keep no copy of that.]"
ACTIVITY_PLACEHOLDER = "[What the session had done was quoted here. We keep no copy of that.]"
WORKING_SET_PLACEHOLDER = "[The working set was quoted here. We keep no copy of that.]"

QUESTION_LENGTH = 300
SHORT_ANSWER_LENGTH = 60

_BARE_ANSWER_LENGTH = 20
# A message's own line that would read as the start of another.
_SPEAKER = re.compile(r"(?i)(?<=[\r\n])(?=\W{0,4}(owner|agent)\])")
_CUT = " […cut…] "
# Every message is shortened to this before any is left out. That is about two sentences.
_LEAST_SHARE = 240
_SHORTEST_PIECE = 120
# For the lines that say where messages were left out.
_GAP_UNITS = 100
_GO_ON = re.compile(
    r"(?i)\W*(?:(?:ok(?:ay)?|yes|please|pls|now|good|great|thanks)\W+)*"
    r"(?:go on|go ahead|continue|carry on|keep going|proceed|resume|next"
    r"|weiter|continuez?|contin[uú]a|sigue|继续|続けて)"
    r"(?:\W+(?:please|pls))?\W*"
)
_ASSENT = re.compile(r"(?i)\W*(?:y|yes|yep|ok|okay|sure|thanks|thank you|good|great|done|do it)?\W*")
# A message with one of these may be a rule that holds for the rest of the work.
_RULE = re.compile(
    r"(?i)\b(?:never|always|must|do not|don['’]?t|stop|only|avoid|remember|nie|niemals|immer|jamais|toujours|nunca"
    r"|siempre)\b|不要|必须|禁止|ないで|必ず"
)


def quote_messages(newest_first: Iterable[Said], gate: Gate, room: int) -> str:
    """Quote messages within `room` units, oldest first. Long ones are shortened before any is left out."""
    messages = [it for it in newest_first if it.text.strip()]
    chosen = _those_that_fit(messages, room)
    share = _fair_share(messages, chosen, room)
    lines = []
    for index, newer in zip(chosen, [-1, *chosen], strict=False):
        message = messages[index]
        whole = message.text.strip()
        if message.kind == "question":
            text = _end_of(whole, gate, _limit(messages, index, share))
        else:
            text = _both_ends_of(whole, gate, _limit(messages, index, share))
        left_out = sum(it.kind == "owner" for it in messages[newer + 1 : index])
        row = _head(message) + _SPEAKER.sub("> ", text) + (f"\n[{left_out} left out here]" if left_out else "")
        if text and utf16_len(row) <= room:
            lines.append(row)
            room -= utf16_len(row) + 1
    return quote("messages", SafeText("\n".join(reversed(lines)))) if lines else ""


def owners_words(exchanges: Sequence[Said]) -> list[Said]:
    """Choose what is worth quoting: each thing that the owner said once, and no mere "go on"."""
    said = list(with_questions(exchanges))
    chosen: list[Said] = []
    seen = set()
    for message, earlier in zip_longest(said, said[1:]):
        if message.kind != "owner" or message.is_kept:
            continue
        text = message.text.strip()
        question = earlier if earlier and earlier.kind == "question" else None
        is_short = len(text) <= SHORT_ANSWER_LENGTH
        is_idle = is_short and (_GO_ON.fullmatch(text) or (_ASSENT.fullmatch(text) and not question))
        if not is_idle and (text, question and question.text) not in seen:
            seen.add((text, question and question.text))
            chosen += [message, question] if question else [message]
    return chosen


def _those_that_fit(messages: Sequence[Said], room: int) -> list[int]:
    """Return the indexes of as many as fit at their shortest: the latest, the first, rules, and then the newer."""
    owners = [index for index, it in enumerate(messages) if it.kind != "question"]
    rules = [index for index in owners if _RULE.search(messages[index].text[:_LEAST_SHARE])]
    telling = [index for index in owners if len(messages[index].text) > _BARE_ANSWER_LENGTH]
    of_this_session = [index for index in owners if not messages[index].is_resumed]
    chosen: set[int] = set()
    for index in dict.fromkeys(
        (*owners[:1], *of_this_session[-1:], *owners[-1:], *owners[:3], *rules, *telling, *owners)
    ):
        has_question = index + 1 < len(messages) and messages[index + 1].kind == "question"
        # An old answer that can stand alone does.
        needs_question = has_question and (index in owners[:3] or index not in telling)
        group = [index, index + 1] if needs_question else [index]
        size = sum(_size(messages, it, _LEAST_SHARE) for it in group)
        if size + _GAP_UNITS <= room or not chosen:
            chosen.update(group)
            room -= size
    # What is left goes to the other questions.
    for index in sorted(chosen):
        if index + 1 not in (*chosen, *owners, len(messages)) and _size(messages, index + 1, _LEAST_SHARE) <= room:
            chosen.add(index + 1)
            room -= _size(messages, index + 1, _LEAST_SHARE)
    return sorted(chosen)


def _fair_share(messages: Sequence[Said], chosen: list[int], room: int) -> int:
    """Return the most that any one of them may take, so that all fit."""
    room -= _GAP_UNITS if len(chosen) < len(messages) else 0
    shares = range(_SHORTEST_PIECE // 2, max(room // 4, 2 * _LEAST_SHARE))
    too_large = bisect_right(shares, room, key=lambda share: sum(_size(messages, it, share) for it in chosen))
    return shares[max(too_large - 1, 0)]


def _limit(messages: Sequence[Said], index: int, share: int) -> int:
    if messages[index].kind == "question":
        return min(share, QUESTION_LENGTH)
    # The latest two and the first say the most about the work.
    return 2 * share if index in (0, 1, len(messages) - 1) else share


def _size(messages: Sequence[Said], index: int, share: int) -> int:
    limit = _limit(messages, index, share)
    return len(_head(messages[index])) + min(utf16_len(messages[index].text.strip()[:limit]), limit) + 1


def _head(message: Said) -> str:
    return "[agent] " if message.kind == "question" else f"[{message.kind}] "


def with_questions(newest_first: Iterable[Said]) -> Iterator[Said]:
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
    if has_question_mark(question[-2 * QUESTION_LENGTH :]):
        return len(answer) <= SHORT_ANSWER_LENGTH
    return len(answer) <= _BARE_ANSWER_LENGTH < len(question)


def _both_ends_of(text: str, gate: Gate, limit: int) -> SafeText:
    """Return a text within the limit, cut in the middle; or nothing, if too little of it would be left."""
    if len(text) <= 2 * gate.margin + 2 * limit:
        start = end = gate.clean_quotation(text)
        if utf16_len(start) <= limit:
            return start
    else:
        start = gate.clean_quotation(text, 0, limit)
        end = gate.clean_quotation(text, len(text) - limit)
    if limit < _SHORTEST_PIECE:
        return SafeText()
    # Its start says what it is about. Its end is worth having only once there is room for a sentence.
    ending = (limit - _LEAST_SHARE) // 2
    if ending < _SHORTEST_PIECE // 2:
        return start.shortened(limit, _CUT.rstrip())
    return SafeText(start.shortened(limit - ending - len(_CUT), "") + _CUT + end.ending(ending, ""))


def _end_of(text: str, gate: Gate, limit: int) -> SafeText:
    if len(text) > limit and limit < _SHORTEST_PIECE:
        return SafeText()
    return gate.clean_quotation(text, max(len(text) - 2 * limit, 0)).ending(limit)
