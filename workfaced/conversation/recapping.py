"""Goes through a conversation once, and makes its recap.

Each use of a thing adds to its score, and a recent use adds more.
"""

import math
from collections.abc import Callable, Iterable
from heapq import nlargest

from msgspec import structs

from workfaced.conversation import shell
from workfaced.conversation.mentions import Excerpt, files_in, ids_in, in_its_line, resolved
from workfaced.conversation.message import Message, Said
from workfaced.conversation.recap import WORK, CommandUse, FileUse, IdUse, Recap, Run
from workfaced.notes.secrets.file_names import names_a_secret_file

# What one use is worth.
_EDITED = 3.0
_READ = 2.0
_IN_A_COMMAND = 1.5
_NAMED_BY = {"owner": 2.0, "agent": 0.8, "shown": 0.6, "result": 0.6}
_ELSEWHERE_WEIGHT = 0.3
# Half of a use's worth fades with the step in hand, and half with the piece of work.
_HALF_LIVES_CALLS = (4, 30)
# What was only mentioned before that many calls is too old to count, and is not looked for.
_MENTIONS_WITHIN_CALLS = 300
_MOST_CALLS = 3000
_SCANNED_CHARACTERS = 3000
_MOST_FILES = 120
_MOST_COMMANDS = 40
_MOST_IDS = 16
_LEADING_CHARACTERS = 8
_MOST_FOLDERS = 20
_MOST_NAMESAKES = 50
_LATEST_RUNS = 5
_LATEST_EDITS = 400
_MOST_OWNERS_MESSAGES = 300
# Of a long text this much is kept at an end. It is more than is ever quoted, by the gate's margin.
END_CHARACTERS = 12_000
_OUTPUT_CHARACTERS = 400


def recap(newest_first: Iterable[Message], cwd: str = "", on_text: Callable[[int], None] = lambda _: None) -> Recap:
    """`cwd` is for calls that do not say where they ran. `on_text` hears how many characters have been looked at."""
    reader = _Reader(cwd)
    position = ""
    for message in newest_first:
        if message.kind == "unread":
            return reader.result(stopped_at=position)
        position = message.position or position
        reader.read(message)
        on_text(reader.characters)
    return reader.result(stopped_at=None)


def is_about_secrets(message: Message) -> bool:
    """Return whether a call, or what the host has shown, is about a file whose name says that it holds secrets."""
    return any(map(names_a_secret_file, (message.command, *message.paths, *message.edited)))


class _Reader:
    def __init__(self, cwd: str) -> None:
        self.characters = 0
        self._cwd = resolved(cwd, "") if cwd else ""
        self._folders = {f"{self._cwd}/"}
        self._calls = 0
        self._newest = ""
        self._files: dict[str, FileUse] = {}
        self._commands: dict[str, CommandUse] = {}
        self._ids: dict[str, IdUse] = {}
        self._runs: list[Run] = []
        self._exchanges: list[Said] = []
        self._last_reply: Said | None = None
        self._summary_times: list[float] = []
        # A result comes before its call, and the last word on a job before its start.
        self._results: dict[str, Message] = {}
        self._jobs: dict[str, Message] = {}

    def read(self, message: Message) -> None:
        self.characters += 100
        if message.kind in WORK:
            self._newest = self._newest or message.position
        if message.job and message.ending != "unknown":
            self._jobs.setdefault(message.job, message)
        match message.kind:
            case "summary":
                self._summary_times.append(message.time)
            case "result":
                self._results[message.call_id] = structs.replace(message, text=_both_ends(message.text), whole=None)
            case "call":
                self._read_call(message, self._results.pop(message.call_id, None))
            case "owner" | "agent":
                self._keep_exchange(message)
                if message.kind == "agent" and not self._last_reply:
                    self._last_reply = Said("agent", _both_ends(message.text), message.time)
        if message.kind in ("owner", "agent", "shown") and self._newest and not is_about_secrets(message):
            self._note_paths(message.paths, self._cwd, _NAMED_BY["shown"])
            self._note_mentions(message.text, message.cwd or self._cwd, _NAMED_BY[message.kind])

    def result(self, stopped_at: str | None) -> Recap:
        files = _with_guesses_joined(self._files)
        edits = nlargest(_LATEST_EDITS, (it for it in files if it.edited_at), key=lambda it: it.edited_at)
        # An id that only scrolled past in one output is noise.
        ids = (it for it in self._ids.values() if it.is_used or it.score > _NAMED_BY["result"])
        return Recap(
            files=tuple(nlargest(_MOST_FILES, files, key=self._rank)),
            commands=tuple(
                nlargest(_MOST_COMMANDS, (it for it in self._commands.values() if it.rank), key=lambda it: it.rank)
            ),
            ids=tuple(nlargest(_MOST_IDS, ids, key=lambda it: it.score)),
            runs=tuple(self._runs),
            last_reply=self._last_reply,
            edits=tuple((it.path, it.edited_at) for it in edits),
            exchanges=tuple(self._exchanges),
            summary_times=tuple(self._summary_times),
            newest=self._newest,
            stopped_at=stopped_at,
        )

    def _rank(self, use: FileUse) -> float:
        """A long path takes more room. Outside the session's folders, most files are scratch or someone else's."""
        is_inside = use.path.startswith(tuple(self._folders))
        length = len(use.path.removeprefix(self._cwd))
        return use.score * (1 if is_inside else _ELSEWHERE_WEIGHT) / math.sqrt(length + 20)

    @property
    def _recency(self) -> float:
        return sum(calls / (calls + self._calls) for calls in _HALF_LIVES_CALLS) / len(_HALF_LIVES_CALLS)

    def _keep_exchange(self, message: Message) -> None:
        exchanges = self._exchanges
        if message.kind == "agent" and not (exchanges and exchanges[-1].kind == "owner"):
            return
        if len(exchanges) >= 2 * _MOST_OWNERS_MESSAGES:
            del exchanges[-10]  # the newest and the oldest stay
        exchanges.append(Said(message.kind, _both_ends(message.text), message.time, message.position, message.is_kept))

    def _read_call(self, call: Message, result: Message | None) -> None:
        script = shell.parse(call.command) if self._calls < _MOST_CALLS else None
        if not script or script.is_ours or call.tool.endswith("workface"):
            return
        self._calls += 1
        if call.cwd and len(self._folders) < _MOST_FOLDERS:
            self._folders.add(f"{resolved(call.cwd, '')}/")
        last_word = self._jobs.get(result.job, result) if result else None
        ending = last_word.ending if last_word else "unknown"
        is_secret = is_about_secrets(call)
        cwd = _before_its_cd(script, call.cwd)
        folder = _folder_of(script, cwd or self._cwd)
        if call.command:
            # The status in a job's notice may be a pipe's, and as the end of the output it would read as a pass.
            output = _end_of(last_word.text) if last_word and not (is_secret or last_word.is_job_notice) else Excerpt()
            self._note_run(Run(_both_ends(call.command), cwd, call.time, ending, output, call.is_owners), script)
        if ending in ("refused", "cancelled"):
            return
        if ending != "failed":
            # A search's argument may be a folder or a pattern.
            is_read = call.tool.lower() == "read"
            files = (it for it in call.paths if is_read or ("*" not in it and "." in it.rpartition("/")[2][1:]))
            self._note_paths(files, folder, _READ)
        if ending == "ok":
            self._note_paths(call.edited, folder, _EDITED, edited_at=call.time)
        # A plan, a list of tasks or a subagent's brief says what is to be worked on.
        if not (call.command or is_secret) and all(path.endswith(".md") for path in call.paths):
            self._note_mentions(call.text, folder, _NAMED_BY["agent"])
        for step in script.steps:
            self._note_mentions(step.text, folder, _IN_A_COMMAND, is_used=True)
        # What a file says is not what the work is about, but what a search or a test run names is.
        if result and not (is_secret or call.edited):
            is_a_files_text = call.tool.lower() == "read"
            self._note_mentions(result.text, folder, _NAMED_BY["result"] / (4 if is_a_files_text else 1))

    def _note_run(self, run: Run, script: shell.Script) -> None:
        if len(self._runs) < _LATEST_RUNS and not run.is_owners:
            self._runs.append(run)
        if script.has_heredoc:
            return
        for purpose, is_routine in {
            step.purpose: step.is_routine for step in script.steps if not step.is_trivial
        }.items():
            use = self._commands.setdefault(purpose, CommandUse(purpose, run, is_routine))
            if use.latest.ending == "cancelled":  # which says nothing of the command itself
                use.latest = run
            use.score += self._recency
            use.runs += 1

    def _note_paths(self, paths: Iterable[str], folder: str, weight: float, edited_at: float = 0) -> None:
        for given in paths:
            path = resolved(given, folder)
            use = self._files.setdefault(path, FileUse(path))
            use.score += weight * self._recency
            use.edited_at = max(use.edited_at, edited_at)
            use.mention = None

    def _note_mentions(self, text: str, folder: str, weight: float, is_used: bool = False) -> None:
        if self._calls > _MENTIONS_WITHIN_CALLS and not is_used:
            return
        end = min(len(text), END_CHARACTERS if weight > _NAMED_BY["result"] else _SCANNED_CHARACTERS)
        self.characters += end
        files = {resolved(path, folder): stretch for path, *stretch in files_in(text, end)}
        for path, (start, stop) in files.items():
            if path not in self._files:
                self._files[path] = FileUse(path, in_its_line(text, start, stop))
            # One of a long list says less than one alone.
            self._files[path].score += weight * self._recency / math.sqrt(max(len(files) / 4, 1))
        ids = {value[:7] if not kind else value: (kind, value, stretch) for kind, value, *stretch in ids_in(text, end)}
        for key, (kind, value, (start, stop)) in ids.items():
            mention = in_its_line(text, start, stop)
            use = self._ids.setdefault(key, IdUse(kind, value, mention))
            # In an output, a hash that does not lead its line is a build's or a file's.
            if kind or weight > _NAMED_BY["result"] or mention.start < _LEADING_CHARACTERS:
                use.score += weight * self._recency / max(len(ids) / 2, 1)
            use.is_used |= is_used
            if not is_used and _words_after(mention) > _words_after(use.mention):
                use.mention = mention


def _words_after(mention: Excerpt) -> int:
    """A commit's subject, or a pull request's title, follows its id."""
    return min(len(mention.text[mention.end :].split()), 5) if mention.start < 60 else 0


def _with_guesses_joined(files: dict[str, FileUse]) -> list[FileUse]:
    """Add the score of a path that was only mentioned to the file that it is short for, if one is known."""
    by_name: dict[str, list[FileUse]] = {}
    kept = []
    # The fuller a path, the sooner it comes.
    for use in sorted(files.values(), key=lambda it: (it.mention is not None, -len(it.path))):
        namesakes = by_name.setdefault(use.path.rpartition("/")[2], [])
        mention = use.mention
        written = "/" + mention.text[mention.start : mention.end].lstrip("./") if mention else None
        meant = next((it for it in namesakes[:_MOST_NAMESAKES] if written and it.path.endswith(written)), None)
        if meant:
            meant.score += use.score
        else:
            namesakes.append(use)
            kept.append(use)
    return kept


def _before_its_cd(script: shell.Script, cwd: str) -> str:
    """Return where a command began. A host may record where its opening `cd` has led."""
    moved_to = _folder_of(script, "")
    return cwd.removesuffix(f"/{moved_to}") if moved_to else cwd


def _folder_of(script: shell.Script, cwd: str) -> str:
    for step in script.steps[:2]:
        if step.head.startswith("cd ") and "$" not in step.head:
            return resolved(step.head[3:].strip().strip("\"'"), cwd)
    return cwd


def _both_ends(text: str) -> str:
    if len(text) <= 2 * END_CHARACTERS:
        return text
    return f"{text[:END_CHARACTERS]} […] {text[-END_CHARACTERS:]}"


def _end_of(output: str) -> Excerpt:
    text = output[-END_CHARACTERS:].rstrip()
    return Excerpt(text, max(len(text) - _OUTPUT_CHARACTERS, 0), len(text))
