"""Files whose name says that they hold secrets."""

import re

_SECRET_FILE = re.compile(
    r"""(?:^|[\s/=<"'(:])(?:
        \.env(?:rc|[.*][\w.*-]*)? | (?!process\.|import\.meta\.)[\w.*-]{1,60}\.env
        | id_(?:rsa|dsa|ecdsa|ed25519)[\w-]* | ssh_host_\w+_key | \.ssh/[\w*-]*(?:key|\*)[\w*-]*
        | [\w.*-]{1,60}\.(?:pem|key|ppk|p8|p12|pfx|jks|keystore|kdbx|tfvars|tfstate|secrets?)
        | [._](?:netrc|npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|vault[-_]token|dockercfg|dev\.vars|s3cfg)
        | \.(?:secrets?|credentials|token) | \.aws/credentials | \.kube/config | kubeconfig(?:\.\w+)?
        | \.docker/config\.json | gh/hosts\.yml | auth\.json | etc/shadow | run/secrets/[\w.*-]+ | proc/\w+/environ
        | [\w.-]{0,60}(?:secrets?|credentials?|creds|passwords?|api[-_]?keys?|service[-_]?account)[\w.-]{0,60}
            \.(?:json|ya?ml|toml|txt|ini|cfg|conf|csv|properties|xml)
        | (?:[\w-]{0,60}[-_.])?token\.(?:json|txt)
        | (?<=/)(?:secrets?|credentials)(?=$|[\s"');|&])
    )(?=$|[\s"');|&>])""",
    re.VERBOSE | re.IGNORECASE,
)
_ONLY_A_PATTERN = re.compile(r"(?i)example|sample|template|\.dist\b|\.defaults?\b|public")


def names_a_secret_file(text: str) -> bool:
    """Return whether a path, or a command, names such a file."""
    return any(not _ONLY_A_PATTERN.search(found[0]) for found in _SECRET_FILE.finditer(text))
