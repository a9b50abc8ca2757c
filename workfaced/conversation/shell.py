"""Takes a shell command apart, far enough to tell what it is for and whether its exit status says anything."""

import re
from functools import lru_cache

from msgspec import Struct

_HEREDOC = re.compile(r"""(?<!<)<<-?\s*\\?["']?(\w+)["']?""")
_TOKEN = re.compile(
    r"""(?P<comment>(?<!\S)\#[^\n]*) | (?P<operator>&&|\|\||\|&?|;;?|\n|(?<![<>])&(?!>))
    | '[^']*+' | "(?:[^"\\]|\\.)*+" | \\. | [^\s'"\\&|;]++ | .""",
    re.VERBOSE | re.DOTALL,
)
# Steps that look around, keep files or git, or are the shell's own. An agent can make these up again at no cost.
_ROUTINE = re.compile(
    r"""(?:cd|pushd|popd|pwd|ls|ll|tree|echo|printf|cat|nl|head|tail|wc|sort|uniq|cut|tr|sed|awk|grep|egrep|rg|ag|find|fd
    |which|type|command|stat|file|du|df|diff|date|sleep|wait|true|false|:|test|\[\[?|exit|set|export|unset|source|\.
    |mkdir|touch|cp|mv|rm|rmdir|ln|chmod|kill|pkill|ps|pgrep|env|tee|(?:\S*/)?workface
    |git(?:\ -C\ \S+|\ --no-pager)*\ (?:status|diff|log|show|add|commit|push|stash|branch|checkout|switch|restore|rm|mv
        |reset|clean|rev-parse|grep|ls-files|blame|remote)
    |Get-\w+|Select-\w+|Set-Location|Write-\w+)(?:\s|$)""",
    re.VERBOSE,
)
_LOOKS = re.compile(r"(?:tail|grep|rg|find|ps|git(?: -C \S+)? (?:status|diff|log|show)) ")
_ONE_OFF = re.compile(r"kill (?:-\w+ )*\d|git(?: -C \S+)? (?:commit|push|reset|clean|restore)(?:\s|$)")
_OURS = re.compile(r"(?:\S*/)?workface(?:\s|$)")
# These make a script whose steps mean nothing alone.
_STRUCTURE = re.compile(
    r"(?:for|while|until|if|case|function|do|then|export|source)\s|[{}().]|\w+\(\)|\$?\w+ ?=(?:\S*$|[ \"'$])"
)
_INNER_SCRIPT = re.compile(r"""(?:\b(?:ba|z)?sh -\w*c|\bssh \S+|\beval) .*(?:[;\n]|\|)""", re.DOTALL)
_LONGEST_READ = 20_000


class Step(Struct, frozen=True):
    """One pipeline, with the operator that follows it."""

    text: str
    # The first of its commands.
    head: str
    operator: str

    @property
    def is_routine(self) -> bool:
        program = self.text[len(self.head) :].lstrip(" |") if self.is_fed else self.head
        return bool(_ROUTINE.match(program))

    @property
    def is_trivial(self) -> bool:
        """Return whether it is routine, and either changes something or has nothing in it to remember."""
        return self.is_routine and not (_LOOKS.match(self.head) and "/" in self.head)

    @property
    def is_one_off(self) -> bool:
        """Return whether running it again could do harm: a process's id is reused, and git would act on other work."""
        return bool(_ONE_OFF.match(self.head))

    @property
    def is_fed(self) -> bool:
        """Return whether its first command only feeds the next, as in `cat input | program`."""
        return self.head != self.text and self.head.startswith(("cat ", "echo ", "printf "))

    @property
    def purpose(self) -> str:
        """Return it without what only shapes its output, so that two runs of it are known to be one."""
        return " ".join((self.text if self.is_fed else self.head).replace("2>&1", "").split())


class Script(Struct, frozen=True):
    steps: tuple[Step, ...]
    has_heredoc: bool

    @property
    def is_ours(self) -> bool:
        """Return whether it does nothing but keep the notes."""
        others = [it for it in self.steps if not _OURS.match(it.head) and not _OURS.search(it.text.rpartition("| ")[2])]
        return len(others) < len(self.steps) and all(it.head.startswith("cd ") for it in others)

    @property
    def telling_steps(self) -> list[Step]:
        return [step for step in self.steps if not step.is_routine]

    @property
    def can_be_taken_apart(self) -> bool:
        return not self.has_heredoc and not any(_STRUCTURE.match(it.head) and it.head[:2] != "./" for it in self.steps)

    @property
    def hides_status(self) -> bool:
        """Return whether its exit status may be another's than that of a step that matters."""
        has_pipefail = any(step.head.startswith("set ") and "pipefail" in step.head for step in self.steps)
        stops_at_failure = any(re.match(r"set -\w*e", step.head) for step in self.steps)
        passing_on = ("&&", "", ";", "\n") if stops_at_failure else ("&&", "")
        telling = self.telling_steps or [step for step in self.steps if not step.head.startswith("cd ")]
        if not telling:
            return False
        for step in self.steps[self.steps.index(telling[0]) :]:
            is_piped = step.head != step.text and not (step.is_fed and step.text.count(" | ") == 1)
            if step.operator not in passing_on or (is_piped and not has_pipefail) or _INNER_SCRIPT.search(step.head):
                return True
        return False


@lru_cache(maxsize=64)
def parse(command: str) -> Script:
    """Split a command into its steps. Comments and the bodies of here-documents are left out."""
    code, has_heredoc = _without_heredocs(command[:_LONGEST_READ])
    steps = []
    text = ""
    head = None
    for token in _TOKEN.finditer(f"{code}\n"):
        operator = token["operator"]
        if operator in ("|", "|&"):
            head = text.strip() if head is None else head
        elif operator:
            if text.strip() and not text.rstrip().endswith("|"):
                steps.append(Step(text.strip(), text.strip() if head is None else head, operator))
                text = ""
                head = None
            continue
        if not token["comment"]:
            text += " " if token[0] == "\\\n" else token[0]
    if steps and steps[-1].operator in (";", "\n"):
        steps[-1] = Step(steps[-1].text, steps[-1].head, "")
    return Script(tuple(steps), has_heredoc or len(command) > _LONGEST_READ)


def _without_heredocs(command: str) -> tuple[str, bool]:
    if "<<" not in command:
        return command, False
    lines = []
    closing = None
    has_any = False
    for line in command.split("\n"):
        if closing is None:
            lines.append(line)
            opened = _HEREDOC.search(line)
            closing = opened[1] if opened else None
            has_any |= bool(opened)
        elif line.strip() == closing:
            closing = None
    return "\n".join(lines), has_any
