"""Credentials that can be told by their own shape, such as a vendor's prefix."""

from msgspec import Struct


class Shape(Struct, frozen=True):
    kind: str
    # Some long word of the text must hold one of these, or the pattern is not worth trying.
    signs: tuple[str, ...]
    # If it has a group, only that is the credential.
    pattern: str


SHORTEST_LONG_WORD = 10
_ALNUM = "[A-Za-z0-9]"
_BREAK = r"(?:\s|\\n)"
_PRIVATE_KEY = (
    rf"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:{_BREAK}|[\w-]+: .*\n)*+[\w+/=]{{20,}}"
    rf"(?:{_BREAK}++(?:[\w+/=]{{20,}}|[\w+/=]+(?={_BREAK}*-----END)))*+(?:{_BREAK}*-----END [A-Z ]+-----)?"
)
# Asks for a run of letters and digits that no hyphenated phrase has.
_NO_PHRASE = rf"(?=[\w.-]{{0,40}}{_ALNUM}{{12}})"


def _prefixed(kind: str, prefixes: str, length: int, body: str = _ALNUM) -> Shape:
    """Describe a token that is one of the prefixes, which are separated by spaces, and `length` or more of `body`."""
    alternatives = "|".join(prefix.replace(".", r"\.") for prefix in prefixes.split())
    return Shape(kind, tuple(prefixes.split()), rf"(?:{alternatives}){_NO_PHRASE}{body}{{{length},}}")


SHAPES = (
    Shape("a private key", ("-----BEGIN",), _PRIVATE_KEY),
    _prefixed("a private key", "AGE-SECRET-KEY-1", 50),
    _prefixed("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 30, r"\w"),
    Shape("a GitLab token", ("glpat-", "gldt-", "glrt-", "glptt-"), r"gl(?:pat|dt|rt|ptt)-[\w.-]{19,}\w"),
    Shape("an AWS access key", ("AKIA", "ASIA"), r"A[KS]IA[A-Z0-9]{16}\b"),
    _prefixed("an Anthropic API key", "sk-ant-", 24, r"[\w-]"),
    _prefixed("an OpenAI API key", "sk-proj- sk-svcacct- sk-admin- sk-or-", 24, r"[\w-]"),
    _prefixed("an OpenAI API key", "sk-", 32),
    _prefixed("a model provider's API key", "gsk_ xai- pplx- r8_ nvapi- tvly- fw_ csk- pcsk_ lsv2_", 24, r"[\w-]"),
    Shape("a Slack token", ("xox", "xapp-"), r"(?:xox[abceprs]|xapp)-\d[\w-]{16,}"),
    Shape("a Slack token", ("hooks.slack",), r"hooks\.slack\.com/(?:services|workflows|triggers)/[\w/]{36,}"),
    Shape("a Discord webhook", ("/api/webhooks/",), r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{40,})"),
    Shape("a Discord token", (".G", ".X", ".Y"), r"[MNO][\w-]{23,27}\.[GXY][\w-]{5}\.[\w-]{27,}"),
    Shape("a Telegram token", (":AA",), r"(?:bot)?\d{8,10}:AA[\w-]{30,}"),
    _prefixed("a Stripe key", "sk_live_ sk_test_ rk_live_ rk_test_ whsec_", 20),
    _prefixed("a Square token", "sq0atp- sq0csp-", 22, r"[\w-]"),
    _prefixed("a Shopify token", "shpat_ shpca_ shppa_ shpss_", 32),
    Shape("a Google API key", ("AIza", "GOCSPX-"), r"AIza[\w-]{35}|GOCSPX-[\w-]{24,}"),
    _prefixed("a Google access token", "ya29.", 30, r"[\w.-]"),
    Shape("an Azure client secret", ("Q~",), r"[\w~.]{3}\dQ~[\w~.-]{31,34}"),
    _prefixed("a registry token", "npm_ hf_ rubygems_", 34),
    _prefixed("a registry token", "pypi-Ag dckr_pat_ dckr_oat_ AKCp", 24, r"[\w-]"),
    Shape("a SendGrid key", ("SG.",), r"SG\.[\w-]{20,}\.[\w-]{40,}"),
    Shape("a Twilio key", ("SK",), r"SK[0-9a-f]{32}\b"),
    Shape("a Mailgun key", ("key-",), r"(?<!-)key-[0-9a-f]{32}\b"),
    Shape("a Mailchimp key", ("-us",), r"[0-9a-f]{32}-us\d\d?\b"),
    _prefixed("a Brevo key", "xkeysib-", 40, r"[\w-]"),
    _prefixed("a DigitalOcean token", "dop_v1_ doo_v1_ dor_v1_", 40),
    _prefixed("a Vault token", "hvs. hvb. hvr.", 24, r"[\w-]"),
    Shape("a Terraform token", (".atlasv1.",), rf"{_ALNUM}{{14}}\.atlasv1\.[\w=-]{{40,}}"),
    _prefixed("a Doppler token", "dp.pt. dp.st. dp.sa. dp.ct.", 30, r"[\w.-]"),
    Shape("a Databricks token", ("dapi",), r"dapi[0-9a-f]{32}(?:-\d)?\b"),
    _prefixed("an Atlassian token", "ATATT3 ATCTT3 ATBB", 28, r"[\w=-]"),
    _prefixed("a Linear key", "lin_api_", 32),
    _prefixed("a Notion token", "ntn_ secret_", 40),
    _prefixed("a Figma token", "figd_", 32, r"[\w-]"),
    _prefixed("a Postman key", "PMAK-", 40, r"[\w-]"),
    _prefixed("a Sentry token", "sntrys_ sntryu_", 32, r"[\w+/=]"),
    _prefixed("a Grafana token", "glsa_ glc_", 32, r"[\w+/=]"),
    _prefixed("a New Relic key", "NRAK- NRII- NRAA-", 27),
    _prefixed("a Supabase key", "sbp_ sb_secret_", 24, r"[\w-]"),
    _prefixed("a PlanetScale token", "pscale_pw_ pscale_tkn_ pscale_oauth_", 32, r"[\w.-]"),
    _prefixed("a Tailscale key", "tskey-", 24, r"[\w-]"),
    _prefixed("a hosting service's token", "fo1_ nfp_ vcp_ rnd_ HRKU- CCIPAT_ bkua_ pul- sqp_ squ_", 28, r"[\w-]"),
    _prefixed("a 1Password token", "ops_eyJ", 40, r"[\w+/=-]"),
    Shape("a JSON web token", ("eyJ",), r"(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}\.[\w-]{16,}"),
)
