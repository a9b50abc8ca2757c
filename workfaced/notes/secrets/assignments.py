"""Credentials that follow their name: in a shell, code, SQL, YAML, XML, a table's row or a sentence."""

import re
from collections.abc import Iterator, Sequence

from workfaced.notes.secrets.names import Tie, judge
from workfaced.notes.secrets.values import Credential, is_code, is_mixed

_QUOTE = r"""\\?["'`]"""
_WHOSE = r" (?:for|of|für|de|du|des|da|do|del|para|pour|voor|для|от|к)(?: [\w'.-]{1,24}){1,4}?"
# What may stand between a name and its value. Each group is named for its kind, and the first that fits counts.
_BETWEEN = (
    # `<add key="Password" value="X"/>`, and `- name: PASSWORD` above `value: X`.
    rf"(?P<field>[ \t]*,?\s{{0,40}}(?:{_QUOTE})?(?i:value)(?:{_QUOTE})?[ \t]*[=:][ \t]*)",
    # `<password>X</password>`, and `<key>password</key><string>X</string>`.
    r"(?P<element></\w+>\s{0,40}<(?:string|value)>|(?: \w+=\"[^\"<>]{0,60}\"){0,3}>\s{0,40}(?:<!\[CDATA\[)?)"
    r"(?=[^\s<>]{4,500}(?:\]\]>)?\s{0,40}</)",
    r"(?P<sql>(?i:(?: (?:with|via) \w{1,40})? (?:by|as)) )",
    # `password: str = "X"`.
    r"(?P<typed>:[ \t]*&?[\w\[\]]{2,20}[ \t]*=[ \t]*(?=[\"']))",
    # A value that has the next line to itself.
    r"(?P<below>[:：](?:[ \t]*[|>][+-]?)?[ \t]*\r?\n[ \t]*(?=[^\s:=]{4,500}={0,2}[ \t]*(?:\r?\n|\Z)))",
    r"(?P<sign>[ \t]*(?:=>|:=|=(?!=))[ \t]*)",
    # With any words that say whose it is, as in "password for staging: X" and "clé API : X".
    rf"(?P<colon>(?!::)(?:(?P<qualifier> (?:de )?(?:API|d'API|secrète|secreta))|{_WHOSE}"
    r"| \([\w .-]{1,24}\))?[ \t\xa0]*[:：][ \t]*)",
    r"(?P<cell>(?: +[|│] +|\t)(?=[^\s|]{4,500}[ \t]*(?:[|│\t]|\r?\n|\Z))|\|(?=[^\s|]{4,500}\|(?:\r?\n|\Z)))",
    # `define("PASSWORD", "X")` and `setPassword("X")`.
    r"(?P<argument>(?:(?<=[\"']),[ \t]*|\()(?=[\"']))",
    rf"(?P<words>(?:{_WHOSE})?"
    r" (?:is|is now|ist|lautet|es|est|é|è|är|er|to|je|—|–|-|->|→) |[ \t]*[是为為はが는은][ \t]*|[ \t]+)",
)
# In a sentence of a script without spaces, the value ends where that script goes on.
_SPACELESS = r"\u3000-\u9fff\uac00-\ud7af\uff00-\uffef"
_BARE_VALUE = rf"""(?:(?![&;,][\w ]{{1,30}}=|</|\]\]>|\|(?:\s|\Z))[^\s"'`\\{_SPACELESS}]){{4,500}}"""
_ASSIGNED = re.compile(
    rf"""[\\"'`*\]]{{0,3}}(?:{"|".join(_BETWEEN)})(?:\*\*[ \t]*)?(?:N(?='))?(?:{_QUOTE}|[「“«] ?)?"""
    rf"""(?P<value>(?<=")[^"\\\n]{{4,200}}(?=\\?")|(?<=')[^'\n]{{4,200}}(?=')|{_BARE_VALUE})"""
)
# After these, a name and its value need only a space between them.
_TAKES_A_VALUE = re.compile(r"(?:--[\w-]*|\b(?:ENV|ARG|setx|setenv|SetEnv|set|config|login \S+) (?:-\w+ )?[\w./:-]*)\Z")
_IN_SQL = re.compile(r"(?i)\b(?:with|encrypted|login|(?:user|role) \S+) \Z")
_CLOSING_PUNCTUATION = ".,;:)]}”»"
_LONGEST_VALUE_TO_LOOK_INSIDE = 200


def find(text: str, keywords: Sequence[tuple[int, int]]) -> Iterator[Credential]:
    position = 0
    for start, end in keywords:
        assignment = _ASSIGNED.match(text, end) if start >= position else None
        if not assignment:
            continue
        found = _assigned(text, start, assignment)
        if found:
            yield found
        # A short value may itself be the next name. To look inside a long one would take quadratic time.
        if len(assignment["value"]) > _LONGEST_VALUE_TO_LOOK_INSIDE:
            position = assignment.end()


def _assigned(text: str, keyword_start: int, assignment: re.Match[str]) -> Credential | None:
    before = text[max(keyword_start - 60, 0) : keyword_start]
    name = text[keyword_start : assignment.start()]
    if (name.lower() == "identified") != bool(assignment["sql"]):
        return None
    value = assignment["value"]
    start = assignment.start("value")
    is_quoted = text[start - 1] in "\"'"
    if not is_quoted and is_code(value):
        return None
    if not is_quoted:
        value = value.rstrip(_CLOSING_PUNCTUATION)
    if assignment["qualifier"]:  # which English would have put in front
        before += "api "
    return judge(before, name, value, start, _tie(before, name, assignment, is_quoted))


def _tie(before: str, name: str, assignment: re.Match[str], is_quoted: bool) -> Tie:
    is_text = is_quoted and " " in assignment["value"]
    if assignment["words"]:
        if is_quoted and _IN_SQL.search(before):
            return "literal"
        is_argument = assignment["words"].isspace() and _TAKES_A_VALUE.search(before)
        return "label" if is_argument else "prose"
    if assignment["sql"] and not name.isupper():
        return "label" if is_quoted else "prose"
    if assignment["argument"]:
        return "prose" if is_text else "label"
    if assignment["cell"]:  # a plain word beside "Password" is the next column's heading
        return "label" if name.isupper() or is_mixed(assignment["value"]) else "prose"
    if assignment["element"] or assignment["field"]:
        return "literal" if is_quoted or name.islower() else "label"
    return "literal" if is_quoted or assignment["sign"] == "=" else "label"
