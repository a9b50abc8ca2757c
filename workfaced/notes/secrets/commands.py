"""Credentials that are given to a command: after a flag, as an argument, or on its standard input."""

import re
from collections.abc import Iterator

from workfaced.notes.secrets.values import Credential, is_mixed, is_password, is_random, is_stand_in

_VALUE = r"""\\?["']?(?P<value>(?<=")[^"\\\n]{0,4000}|(?<=')[^'\n]{0,4000}|[^\s"'`|;]{0,4000})"""
# The arguments of one command, up to the one that matters.
_OTHERS = r"(?:[^\n|;]|(?<=\\)\n){0,300}?\s"
_NAME = r"""["']?\w[\w./:-]{0,99}["']?"""
_STORES_A_SECRET = r"\b(?:[\w-]{0,12}secrets? (?:set|put|add|create|versions add)|env add|pass insert)\b"
_READS_A_SECRET = (
    rf"{_STORES_A_SECRET}|--(?:password|token|passphrase)-(?:stdin|fd)|--with-(?:token|api-key)|\bsudo -k?S|chpasswd"
    r"|passwd --stdin|\bkinit\b|\bvault (?:kv put|login)"
)
# Each has some words of which the text must hold one, or the pattern is not worth trying.
_FORMS = (
    (
        ("curl", "wget"),
        rf"""\b(?:curl|wget)\b{_OTHERS}(?:-u ?|--user[ =]|--proxy-user )["']?(?P<user>[^\s:"']+):"""
        r"""(?P<value>[^\s"'`]{0,200})""",
    ),
    (("mysql", "mariadb"), rf"\b(?:mysql\w{{0,9}}|mariadb)\b{_OTHERS}-p{_VALUE}"),
    (
        ("sshpass", " login", "mongo"),
        rf"\b(?:sshpass|(?:docker|podman|az|oc|cf|registry) login|mongo(?:sh|dump|restore)?)\b{_OTHERS}-p ?{_VALUE}",
    ),
    (("redis-cli",), rf"\bredis-cli\b{_OTHERS}-a {_VALUE}"),
    (("sqlcmd", "zip", "mosquitto_"), rf"\b(?:sqlcmd|zip|unzip|mosquitto_[ps]ub)\b{_OTHERS}-P {_VALUE}"),
    (("ldap", "security "), rf"\b(?:ldap(?:search|add|modify|whoami)|security add-[\w-]+)\b{_OTHERS}-w {_VALUE}"),
    (("htpasswd",), rf"\bhtpasswd -\w*b\w* \S{{1,200}} \S{{1,100}} {_VALUE}"),
    (("pass:",), rf"\s-pass(?:in|out|word)? pass:{_VALUE}"),
    (("storepass", "keypass"), rf"\s-\w{{0,4}}(?:store|key)pass {_VALUE}"),
    (("vault login",), rf"\bvault login (?!-){_VALUE}"),
    (("ConvertTo-SecureString",), rf"ConvertTo-SecureString (?:-String )?{_VALUE}"),
    (("--secret-string",), rf"--secret-string[ =]{_VALUE}"),
    (("put-parameter",), rf"\bput-parameter\b(?=[^\n]{{0,400}}SecureString){_OTHERS}--value[ =]{_VALUE}"),
    (("secret",), rf"{_STORES_A_SECRET}{_OTHERS}(?:-b|--body|--value)[ =]{_VALUE}"),
    (("secret",), rf"\b[\w-]{{0,12}}secrets? set {_NAME}[ =](?![-<]){_VALUE}"),
    (("<<<",), rf"(?:{_READS_A_SECRET})[^\n|;]{{0,200}}?<<< ?{_VALUE}"),
    (("<<",), rf"(?:{_READS_A_SECRET})[^\n|;]{{0,200}}?<<-? ?[\"']?\w+[\"']?\n\s{{0,20}}(?P<value>\S{{1,4000}})(?=\n)"),
    (
        ("echo", "printf"),
        rf"""\b(?:echo(?: -[ne]+)?|printf(?: ["']?%s(?:\\n)?["']?)?) {_VALUE}\\?["']?"""
        rf"[ \t]*(?:\\\n[ \t]*)?\|[^\n;]{{0,200}}?(?:{_READS_A_SECRET})",
    ),
)
_SIGNS = {sign for signs, _ in _FORMS for sign in signs}


def find(text: str) -> Iterator[Credential]:
    present = set(filter(text.__contains__, _SIGNS))
    for signs, pattern in _FORMS if present else ():
        if not present.isdisjoint(signs):
            yield from filter(None, map(_judge, re.finditer(pattern, text)))


def _judge(found: re.Match[str]) -> Credential | None:
    user = found.groupdict().get("user")
    value = found["value"]
    if user and not value and is_random(user):
        return Credential("a token on a command line", *found.span("user"))
    if len(value) < 4 or value == user or is_stand_in(value.rpartition(":")[2] if "chpasswd" in found[0] else value):
        return None
    # A store of secrets also holds plain settings, and a sentence may follow a command's name.
    is_stored = re.search(_STORES_A_SECRET, found[0]) or "vault login" in found[0]
    is_sure = is_password(value) and (not is_stored or is_random(value) or _is_made_up(value))
    return Credential("a password on a command line", *found.span("value"), is_sure)


def _is_made_up(value: str) -> bool:
    return is_mixed(value) and not re.search("[./_ -]", value)
