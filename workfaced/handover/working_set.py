"""Words for what a session has done, and for what it is likely to need again: files, commands and ids."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import structs

from workfaced.conversation import shell
from workfaced.conversation.activity import Activity
from workfaced.conversation.mentions import Excerpt
from workfaced.conversation.recap import FileUse, IdUse, Recap, Run
from workfaced.gate import Gate
from workfaced.handover.templates import quote
from workfaced.notes.text import COLOUR_CODE, utf16_len
from workfaced.safe_text import SafeText

_LABELS = {
    "ok": "[ok] ",
    "failed": "[FAILED] ",
    "refused": "[refused, and never ran; ask first] ",
    "cancelled": "[cancelled, and never ran] ",
    "unknown": "",
}
_STALE = "before the last edit"
_FAILURE = re.compile(r"(?i)fail|error|panic")
_LEAST_ROOM = 150
_LONGEST_COMMAND = 200
_LONGEST_PATH = 160
# Of the commands that begin alike, and were each run once.
_ALIKE_CHARACTERS = 24
_MOST_VARIANTS = 2
_OUTPUT_UNITS = 60
_ID_WORDS_UNITS = 70
# Of the room. Files get the rest, with whatever these two leave.
_COMMANDS_SHARE = 0.33
_IDS_SHARE = 0.1


def quote_activity(activity: Activity, gate: Gate, cwd: str | None, room: int) -> str:
    """Quote what a session has done since the live state, within `room` units."""
    if not activity or room < _LEAST_ROOM:
        return ""
    room -= utf16_len(quote("activity", SafeText()))
    lines = []
    if activity.edited:
        label = "Edited, perhaps among others" if activity.is_partial else "Edited"
        names = _within((_name(path, gate, cwd) for path in activity.edited), room // 3)
        more = len(activity.edited) - len(names)
        lines.append(f"{label}: {', '.join(names)}" + (f" and {more:,} more" if more else ""))
    heading = "Last commands, oldest first:"
    rows = _within(
        (_last_run(it, gate, cwd, activity.edited_at) for it in activity.runs),
        room - utf16_len("".join([heading, *lines])) - 2,
    )
    if rows:
        lines += [heading, *reversed(rows)]
    return quote("activity", SafeText("\n".join(lines))) if lines else ""


def quote_working_set(recap: Recap, gate: Gate, cwd: str | None, room: int, said: str = "") -> str:
    """Quote the working set within `room` units. It leaves out the files and commands that `said` has."""
    if room < _LEAST_ROOM:
        return ""
    room -= utf16_len(quote("working-set", SafeText())) + len("Edited: \nRead or named: \nCommands:\nIds:\n")
    is_edited: dict[str, bool] = {}

    def names() -> Iterator[str]:
        for use in recap.files:
            name = _file(use, gate, cwd)
            if not re.search(rf"[ :]{re.escape(name)}(?:,| and |$)", said, re.MULTILINE):
                is_edited[name] = bool(use.edited_at)
                yield name

    commands = _Rows(_commands(recap, gate, cwd, said))
    ids = _Rows(_id(it, gate) for it in recap.ids)
    files = _Rows(names())
    shares = ((commands, int(room * _COMMANDS_SHARE)), (ids, int(room * _IDS_SHARE)))
    # What the files leave goes to the other two.
    for rows, share in (*shares, (files, room), (commands, room), (ids, room)):
        room -= rows.take(min(share, room))
    edited = ", ".join(name for name in files.taken if is_edited[name])
    others = ", ".join(name for name in files.taken if not is_edited[name])
    lines = [edited and f"Edited: {edited}", others and f"Read or named: {others}"]
    lines += ["Commands:", *commands.taken] if commands.taken else []
    lines += ["Ids:", *ids.taken] if ids.taken else []
    text = "\n".join(filter(None, lines))
    return quote("working-set", SafeText(text)) if text else ""


class _Rows:
    """Rows in the order of their rank. Each is made only when it is asked for, since it has to pass the gate."""

    def __init__(self, rows: Iterable[str]) -> None:
        self.taken: list[str] = []
        self._rest = filter(None, rows)
        self._next = next(self._rest, None)

    def take(self, room: int) -> int:
        """Take whole rows until one does not fit, and return their size, with two units between each two."""
        used = 0
        while self._next and used + utf16_len(self._next) + 2 <= room:
            used += utf16_len(self._next) + 2
            self.taken.append(self._next)
            self._next = next(self._rest, None)
        return used


def _within(rows: Iterable[str], room: int) -> list[str]:
    fitting = _Rows(rows)
    fitting.take(room)
    return fitting.taken


def _file(use: FileUse, gate: Gate, cwd: str | None) -> str:
    return "" if use.mention and use.mention.is_hidden_by(gate) else _name(use.path, gate, cwd)


def _name(path: str, gate: Gate, cwd: str | None) -> str:
    """Return a path as it can be used from the session's folder, or nothing if it is too long to give whole."""
    shown = gate.clean_quotation(path)
    name = SafeText(shown.removeprefix(f"{_plain(cwd)}/"))
    if len(name) > _LONGEST_PATH:
        return ""
    return name if name.isprintable() and ", " not in name else repr(str(name))


def _plain(folder: str | None) -> str:
    return (folder or "").replace("\\", "/").rstrip("/")


def _commands(recap: Recap, gate: Gate, cwd: str | None, said: str) -> Iterator[str]:
    """Yield each command as it could be run again, unless one before it has the same step."""
    shown = {step.purpose for run in recap.runs for step in shell.parse(run.command).steps if step.text in said}
    variants = Counter[str]()
    edited_at = max((time for _, time in recap.edits), default=0)
    for use in recap.commands:
        program = re.sub(r"\d+", "", use.purpose)[:_ALIKE_CHARACTERS]
        if use.purpose in shown or (use.runs == 1 and variants[program] >= _MOST_VARIANTS):
            continue
        variants[program] += use.runs == 1
        run = use.latest
        script = shell.parse(gate.clean_quotation(run.command))
        whole = _on_one_line(script.steps)
        step = next((it for it in script.steps if it.purpose == use.purpose), None)
        has_others = any(it.is_trivial and not it.head.startswith("cd ") for it in script.steps)
        is_ok = run.ending == "ok" and not script.hides_status
        is_better_alone = has_others and step and script.can_be_taken_apart and is_ok
        is_unsafe = run.ending != "refused" and any(it.is_one_off for it in script.steps)
        if _fits(whole) and not is_better_alone and not is_unsafe:
            shown.update(it.purpose for it in script.steps)
            yield _with_ending(_in_its_folder(whole, run, gate, cwd), run, gate, edited_at)
        elif step and script.can_be_taken_apart and run.ending != "refused":
            moves = (it.text for it in script.steps[: script.steps.index(step)] if it.head.startswith("cd "))
            alone = " && ".join((*moves, step.text))
            # The script's failure, and the end of its output, may be another step's.
            output = run.output if step == script.steps[-1] else Excerpt()
            its_run = structs.replace(run, command=alone, ending="ok" if is_ok else "unknown", output=output)
            if _fits(alone):
                yield _with_ending(_in_its_folder(alone, run, gate, cwd), its_run, gate, edited_at)


def _fits(command: str) -> bool:
    return len(command) <= _LONGEST_COMMAND and "\n" not in command


def _last_run(run: Run, gate: Gate, cwd: str | None, edited_at: float) -> str:
    """Name one of the last commands. A long one is named by the step that it is for, and not by how it opens."""
    command = gate.clean_quotation(run.command)
    script = shell.parse(command)
    whole = _on_one_line(script.steps)
    if _fits(whole) and not script.has_heredoc:
        return _with_ending(_in_its_folder(whole, run, gate, cwd), run, gate, edited_at)
    steps = script.telling_steps or script.steps
    step = SafeText(steps[0].text if steps else command).on_one_line().shortened(_LONGEST_COMMAND // 2)
    what = f"a script of {len(command.splitlines())} lines" if "\n" in command.strip() else "a long command"
    return _with_ending(f"({what}, with: {step})", run, gate, edited_at)


def _on_one_line(steps: Sequence[shell.Step]) -> str:
    """Join steps as the shell would read them on one line."""
    pieces = []
    for step in steps:
        needs_no_sign = step.text in ("do", "then", "else") or step.text.endswith(("{", "("))
        joint = " " if needs_no_sign else "; " if step.operator in ("\n", ";") else f" {step.operator} "
        pieces.append(step.text + joint)
    return "".join(pieces).strip().removesuffix(" 2>&1")


def _in_its_folder(command: str, run: Run, gate: Gate, cwd: str | None) -> str:
    here = _plain(cwd)
    for needless in (f"cd {here} && ", f'cd "{here}" && ') if here else ():
        if command.startswith(needless):
            return _printable(command.removeprefix(needless))
    if run.cwd and here and _plain(run.cwd) != here and not re.match(r"""cd ["']?([/~]|\w:)""", command):
        command = f"cd {shlex.quote(_name(_plain(run.cwd), gate, cwd))} && {command}"
    return _printable(command)


def _printable(text: str) -> str:
    return text if text.isprintable() else SafeText(text).on_one_line()


def _with_ending(command: str, run: Run, gate: Gate, edited_at: float) -> str:
    """Label a command only if we know how it ended. Otherwise let the end of its output speak."""
    ending = run.ending
    if ending in ("ok", "failed") and shell.parse(run.command).hides_status:
        ending = "unknown"
    output = _end_of_output(run, gate) if ending == "unknown" else ""
    has_result = ending in ("ok", "failed") or bool(output)
    is_stale = has_result and run.time < edited_at
    remarks = ["run by the owner"] * run.is_owners + [_STALE] * is_stale
    row = _LABELS[ending] + command + (f"  # {', '.join(remarks)}" if remarks else "")
    return f"{row}\n  output ends: {output}" if output else row


def _end_of_output(run: Run, gate: Gate) -> str:
    """Return its last words, from the last line that gives a verdict if one of the last few does."""
    # Without its colour codes it is another text, so it passes the gate again.
    lines = gate.clean_quotation(COLOUR_CODE.sub("", str(run.output.gated(gate)))).split("\n")
    whole = SafeText("\n".join(lines)).on_one_line()
    verdicts = [number for number, line in enumerate(lines) if _FAILURE.search(line)]
    if len(whole) <= _OUTPUT_UNITS or not verdicts:
        return whole.ending(_OUTPUT_UNITS)
    return SafeText("\n".join(lines[verdicts[-1] :])).on_one_line().shortened(_OUTPUT_UNITS)


def _id(use: IdUse, gate: Gate) -> str:
    mention = use.mention
    if mention.is_hidden_by(gate):
        return ""
    start = max(min(mention.start - 20, len(mention.text) - _ID_WORDS_UNITS), 0)
    end = max(start + _ID_WORDS_UNITS, mention.end)
    words = Excerpt(mention.text, start, end).gated(gate).on_one_line()
    words = SafeText(f"{'…' if start else ''}{words}{'…' if end < len(mention.text) else ''}")
    return f"{use.kind} {use.value}: {words}" if use.kind else words
