"""Credentials that can be told by their own shape, such as a vendor's prefix."""

import re
from collections.abc import Iterator

from msgspec import Struct

from workfaced.notes.secrets.values import Credential, is_placeholder


class Shape(Struct, frozen=True):
    kind: str
    # Some long word of the text must hold one of these, or the pattern is not worth trying.
    signs: tuple[str, ...]
    # If it has a group, only that is the credential.
    pattern: str


_SHORTEST_LONG_WORD = 17
_ALNUM = "[A-Za-z0-9]"
# Asks for what no hyphenated phrase has: a long run of letters and digits, or one that is mixed.
_NO_PHRASE = rf"(?=[\w.+/-]{{0,40}}(?:{_ALNUM}{{12}}|[a-z][A-Z][A-Z\d]|[A-Z]\d[a-z]|[a-z]\d[A-Z]))"


def _prefixed(kind: str, prefixes: str, length: int, body: str = _ALNUM) -> Shape:
    """Describe a token that is one of the prefixes, which are separated by spaces, and `length` or more of `body`."""
    alternatives = "|".join(prefix.replace(".", r"\.") for prefix in prefixes.split())
    return Shape(kind, tuple(prefixes.split()), rf"(?:{alternatives}){_NO_PHRASE}{body}{{{length},}}")


SHAPES = (
    # A key's whole file, encoded once more.
    Shape("a private key", ("LS0tLS1CRUdJTi",), r"LS0tLS1CRUdJTi\w{0,24}(?:UklWQVRF|SSVZBVEU|JJVkFURS)[\w+/=]+"),
    _prefixed("a private key", "AGE-SECRET-KEY-1", 50),
    _prefixed("a GitHub token", "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", 30, r"\w"),
    Shape("a GitLab token", ("glpat-", "gldt-", "glrt-", "glptt-"), r"gl(?:pat|dt|rt|ptt)-[\w.-]{19,}\w"),
    _prefixed("a GitLab token", "glcbt- glffct- glft- glsoat- glimt- glagent- gloas- GR1348941", 20, r"[\w-]"),
    _prefixed("a GitLab session", "_gitlab_session=", 32),
    Shape("an AWS access key", ("AKIA", "ASIA", "ABIA", "ACCA", "A3T"), r"(?:A[KSB]IA|ACCA|A3T\w)[A-Z0-9]{16}\b"),
    _prefixed("an AWS Bedrock key", "ABSK bedrock-api-key-", 28, r"[\w+/=]"),
    Shape("an Alibaba access key", ("LTAI",), rf"LTAI{_ALNUM}{{20}}\b"),
    _prefixed("an Anthropic API key", "sk-ant-", 24, r"[\w-]"),
    _prefixed("an OpenAI API key", "sk-proj- sk-svcacct- sk-admin- sk-or-", 24, r"[\w-]"),
    _prefixed("an OpenAI API key", "sk-", 32),
    _prefixed("a model provider's API key", "gsk_ xai- pplx- r8_ nvapi- tvly- fw_ csk- pcsk_ lsv2_", 24, r"[\w-]"),
    Shape("a Slack token", ("xox", "xapp-"), rf"(?:xox[abceoprs]|xapp)-(?:\d[\w-]{{16,}}|{_ALNUM}{{12,}})"),
    Shape("a Slack token", ("hooks.slack",), r"hooks\.slack\.com/(?:services|workflows|triggers)/[\w+/]{36,}"),
    Shape("a Teams webhook", ("/webhookb2/",), r"webhook\.office\.com/webhookb2/([\w@/-]{100,})"),
    Shape("a Discord webhook", ("/api/webhooks/",), r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{40,})"),
    Shape("a Discord token", (".G", ".X", ".Y"), r"[MNO][\w-]{23,27}\.[GXY][\w-]{5}\.[\w-]{27,}"),
    Shape("a Telegram token", (":AA",), r"(?:bot)?\d{8,10}:AA[\w-]{30,}"),
    _prefixed("a Stripe key", "sk_live_ sk_test_ sk_prod_ rk_live_ rk_test_ rk_prod_ whsec_", 16),
    _prefixed("a payment service's key", "FLWSECK_TEST- FLWSECK- duffel_test_ duffel_live_", 32, r"[\w=-]"),
    _prefixed("a shipping service's key", "EZAK EZTK shippo_live_ shippo_test_", 40),
    Shape("a Facebook or Square token", ("EAA",), r"(?<![+/])EAA(?:[A-Z][A-Za-z0-9]{100,}|A(?!AA)[\w-]{60}(?![\w+/]))"),
    _prefixed("a Square token", "sq0atp- sq0csp-", 22, r"[\w-]"),
    _prefixed("a Shopify token", "shpat_ shpca_ shppa_ shpss_", 32),
    Shape("a Google API key", ("AIza", "GOCSPX-"), r"AIza[\w-]{35}|GOCSPX-[\w-]{24,}"),
    _prefixed("a Google API key", "AQ. IQ.", 36, r"[\w-]"),
    _prefixed("a Google access token", "ya29.", 30, r"[\w.-]"),
    Shape("an Azure client secret", ("Q~",), r"[\w~.]{3}\dQ~[\w~.-]{31,34}"),
    _prefixed("a registry token", "npm_ hf_ api_org_ rubygems_ CLOJARS_", 34),
    _prefixed("a registry token", "pypi-Ag dckr_pat_ dckr_oat_ AKCp cmVmdGtu", 24, r"[\w-]"),
    Shape("a SendGrid key", ("SG.",), r"SG\.[\w-]{20,}\.[\w-]{40,}"),
    Shape("a Twilio key", ("SK",), r"SK[0-9a-fA-F]{32}\b"),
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
    _prefixed("a Grafana token", "glsa_ glc_ eyJrIjoi", 32, r"[\w+/=]"),
    _prefixed("a New Relic key", "NRAK- NRII- NRAA-", 27, r"[\w-]"),
    _prefixed("a Supabase key", "sbp_ sb_secret_", 24, r"[\w-]"),
    _prefixed("a PlanetScale token", "pscale_pw_ pscale_tkn_ pscale_oauth_", 32, r"[\w.=-]"),
    _prefixed("a Tailscale key", "tskey-", 24, r"[\w-]"),
    _prefixed("a hosting service's token", "fo1_ nfp_ vcp_ rnd_ HRKU- CCIPAT_ bkua_ pul- sqp_ squ_", 28, r"[\w-]"),
    _prefixed("a hosting service's token", "fm1a_ fm1r_ fm2_ tk-us- sha256~", 43, r"[\w+/=-]"),
    _prefixed("a service's token", "p8e- ico- pnu_ rdme_ fio-u- s-s4t2ud- s-s4t2af- sgp_", 32, r"[\w=-]"),
    _prefixed("a SettleMint token", "sm_aat_ sm_pat_ sm_sat_", 16),
    Shape("an Airtable token", ("pat",), rf"pat{_ALNUM}{{14}}\.[0-9a-f]{{64}}"),
    Shape("an Authress key", (".acc",), r"(?:sc|ext|scauth|authress)_\w{5,30}\.\w{4,6}\.acc[_-][\w.+/=-]{40,}"),
    Shape("a ClickHouse key", ("4b1d",), rf"4b1d(?![0-9a-f]{{38}}){_ALNUM}{{38}}\b"),
    Shape("a Cloudflare key", ("v1.0-",), r"v1\.0-[0-9a-f]{24}-[0-9a-f]{146}"),
    Shape("a Dynatrace token", ("dt0c01.",), rf"dt0c01\.{_ALNUM}{{24}}\.{_ALNUM}{{64}}"),
    Shape("a Harness key", ("pat.", "sat."), rf"[ps]at\.[\w-]{{22}}\.{_ALNUM}{{24}}\.{_ALNUM}{{20}}"),
    Shape("a MaxMind key", ("_mmk",), rf"{_ALNUM}{{6}}_{_ALNUM}{{29}}_mmk"),
    Shape("an Octopus Deploy key", ("API-",), r"API-[A-Z0-9]{26,32}\b"),
    _prefixed("a 1Password token", "ops_eyJ", 40, r"[\w+/=-]"),
    Shape("a 1Password key", ("A3-",), r"A3-[A-Z0-9]{6}-[A-Z0-9]{6}-?[A-Z0-9]{5}(?:-[A-Z0-9]{5}){3}"),
    _prefixed("a JSON web token", "ZXlKaGJHY2lPaU ZXlKMGVYQWlPaUp", 40, r"[\w+/=-]"),
    Shape("a JSON web token", ("eyJ",), r"(?<!-)eyJ[\w-]{8,}+\.eyJ[\w-]{8,}\.[\w+/=-]{10,}"),
)

_BY_SIGN = {sign: shape for shape in SHAPES for sign in shape.signs}


def find(text: str) -> Iterator[Credential]:
    long_words = " ".join({word for word in text.split() if len(word) >= _SHORTEST_LONG_WORD})
    for shape in dict.fromkeys(_BY_SIGN[sign] for sign in filter(long_words.__contains__, _BY_SIGN)):
        for found in re.finditer(rf"(?:(?<![^\W_])|(?<=\\[nt]))(?:{shape.pattern})", text, re.ASCII):
            group = found.lastindex or 0
            if not is_placeholder(found[group]):
                yield Credential(shape.kind, *found.span(group))
