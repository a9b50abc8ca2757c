"""The words by which people call a credential, and what such a name says about the value that goes with it."""

import re
from typing import Literal

from workfaced.notes.secrets.values import Credential, is_mixed, is_password, is_random, is_stand_in, is_wordy

# How firmly the value is tied to its name: `password=X`, `password: X`, or "the password is X".
Tie = Literal["literal", "label", "prose"]

_PASSWORD_WORDS = (
    "password|passwd|passphrase|passcode|pwd|identified"
    "|passwort|kennwort|mot de passe|motdepasse|contraseña|contrasena|senha|palavra-passe|parola d'ordine|wachtwoord"
    "|lösenord|passord|adgangskode|salasana|hasło|haslo|heslo|jelszó|şifresi|şifre|parola|kata sandi|mật khẩu"
    "|пароль|κωδικός|סיסמה|كلمة المرور|पासवर्ड|รหัสผ่าน|密码|密碼|口令|パスワード|비밀번호|암호"
)
_TOKEN_WORDS = (
    "pass|secret|token|key_base|key|credentials|credential|auth|signature|sig"
    "|schlüssel|clé|clave|chave|chiave|sleutel|jeton|ключ|токен|секрет|密钥|密鑰|秘钥|令牌|トークン|キー|シークレット|토큰|키"
)
_KEYWORDS = f"{_PASSWORD_WORDS}|{_TOKEN_WORDS}".split("|")
_PASSWORDS = frozenset(_PASSWORD_WORDS.split("|"))
_KEYS = ("key", "schlüssel", "clé", "clave", "chave", "chiave", "sleutel", "ключ", "キー", "키")
_QUALIFIER = re.compile(
    "(api|secret|access|private|signing|encryption|license|master|account|subscription|app|auth|client|admin|service"
    "|role|functions|bearer|bot|deploy|refresh|personal)[ _.-]?$"
)
_TOKEN_THAT_IS_NO_SECRET = re.compile("(page|next|continuation|cursor|sync|idempotency|resume|lock|update)[ _.-]?$")
_END_OF_TOKEN = re.compile(r"[)\]]|\*+$|#(?=[a-z-]+$)")


def keywords_in(text: str) -> list[tuple[int, int]]:
    """Return where those words start and end, in order. Of two that start together, the longer counts."""
    lower = _lowered(text)
    ends: dict[int, int] = {}
    # Many times as quick as one pattern of them all.
    for word in filter(lower.__contains__, _KEYWORDS):
        for found in re.finditer(word, lower):
            ends[found.start()] = max(found.end(), ends.get(found.start(), 0))
    return sorted(ends.items())


def judge(before: str, keyword: str, value: str, start: int, tie: Tie) -> Credential | None:
    """Judge the value at `start`, whose name ends in `keyword`. `before` is what stands in front of that word."""
    if len(value) < 4 or is_stand_in(value):
        return None
    if _lowered(keyword) in _PASSWORDS:
        return _as_password(value, start, tie)
    if not _may_name_a_secret(keyword.lower(), before.lower()):
        return None
    value = _END_OF_TOKEN.split(value, maxsplit=1)[0]
    is_variable = tie == "literal" and keyword.isupper()
    is_suspect = tie != "prose" and len(value) >= 6 and (is_variable or is_mixed(value))
    if not (is_random(value) or is_suspect):
        return None
    is_token = is_random(value) and not (tie == "label" and _is_commit(before, keyword, value))
    is_sure = is_token or (keyword.isupper() and _is_chosen_secret(keyword, value))
    return Credential("a secret key or token", start, start + len(value), is_sure and tie != "prose")


def judge_named(name: str, value: str, start: int, tie: Tie) -> Credential | None:
    """Judge a value whose whole name is known, such as that of its column."""
    last = next((at for at, end in keywords_in(name) if end == len(name)), None)
    return None if last is None else judge(name[:last], name[last:], value, start, tie)


def _lowered(text: str) -> str:
    """Return the text in lower case, with every character in its place."""
    return text.replace("İ", "i").lower()


def _as_password(value: str, start: int, tie: Tie) -> Credential | None:
    # `password: required` and "the password is wrong" are English; `PASSWORD=anything` is not.
    is_sure = is_password(value) and (tie == "literal" or is_mixed(value))
    if tie == "prose" and not is_mixed(value):
        return None
    return Credential("a password", start, start + len(value), is_sure and not (tie == "prose" and is_wordy(value)))


def _may_name_a_secret(keyword: str, before: str) -> bool:
    is_in_query = bool(re.search(r"[?&][\w.-]*\Z", before, re.ASCII))
    if keyword in _KEYS:
        return bool(_QUALIFIER.search(before)) or before.endswith(("?", "&"))
    if keyword == "token":
        return not _TOKEN_THAT_IS_NO_SECRET.search(before)
    if keyword.startswith("sig"):
        return is_in_query
    if keyword == "pass":
        return before.endswith(("_", "-", "."))
    return True


def _is_chosen_secret(keyword: str, value: str) -> bool:
    """Return whether a variable such as DB_PASS or JWT_SECRET has a value that a person made up."""
    is_one_piece = not re.search("[./_ -]", value)
    return keyword in ("PASS", "SECRET") and len(value) >= 7 and is_one_piece and is_mixed(value)


def _is_commit(before: str, keyword: str, value: str) -> bool:
    """Return whether it may be a commit after a label, as in "refresh the token: 4f2a91c0d3b7"."""
    if not re.fullmatch("[0-9a-f]+", value):
        return False
    # Many tokens are as long as a whole sha, so for one of those the label must read as a remark.
    is_remark = re.search(r"(?i)\b(\w+ed|fix|for|the|of|in) \Z", before) and keyword.islower()
    return len(value) < 32 or (len(value) == 40 and bool(is_remark))
