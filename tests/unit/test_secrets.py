"""What counts as a credential."""

import subprocess

import pytest

from support.lab import REPO
from support.notes import TOKEN
from workfaced.notes.secrets import MASK, credentials, kind_in, masked

RANDOM = "q7Zk2Lm9Xw4Rt8Bv1Nc6" * 3
KEY = "-----{0} RSA PRIVATE" + " KEY-----"


@pytest.mark.parametrize(
    ("secret", "kind"),
    [
        (TOKEN, "GitHub"),
        (f"github_pat_{RANDOM}", "GitHub"),
        (f"glpat-{RANDOM[:20]}", "GitLab"),
        (f"AKIA{RANDOM[:16].upper()}", "AWS"),
        (f"sk-ant-api03-{RANDOM}", "Anthropic"),
        (f"sk-proj-{RANDOM}", "OpenAI"),
        (f"xoxb-1234567890-{RANDOM}", "Slack"),
        (f"sk_live_{RANDOM}", "Stripe"),
        (f"AIza{RANDOM[:35]}", "Google"),
        (f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}", "JSON web"),
        (f"{KEY.format('BEGIN')}\n{RANDOM}\n{RANDOM}\nab==\n{KEY.format('END')}", "private key"),
    ],
)
def test_each_kind_is_named_and_masked(secret, kind):
    assert kind in kind_in(text := f"トークンは{secret} and more")
    assert masked(text) == f"トークンは{MASK}" + "\n" * secret.count("\n") + " and more"


def test_of_a_url_only_the_password_is_masked():
    assert all(kind_in(f"postgres://app:{password}@db") for password in ("$ecr3tP4ss", "Zk3/9fQpL2xw"))
    assert masked("jdbc:x://db?password=" + "Zk39fQpL&a=b") == f"jdbc:x://db?password={MASK}&a=b"
    assert masked("postgres://app:" + "s3cr3t!x@db:5432/a") == f"postgres://app:{MASK}@db:5432/a"


@pytest.mark.parametrize(
    "text",
    [
        f"HEAD {'4f2a91c0' * 5}, sha256:{'9f' * 32}, 550e8400-e29b-41d4-a716-446655440000",
        "postgres://app:$PASSWORD@db postgres://user:password@db https://u:<token>@x git@example.com:a/b ssh://git@a:22/b",
        f"ghp_{'x' * 36} AKIAIOSFODNN7EXAMPLE sk-ant-your-key-goes-here-when-you-have-one",
        "https://x:GITHUB_TOKEN@example.com docker://node:20@sha256:abcdef",
        "https://a.test:8443?to=b@example.com ?password=$PW",
        f"the risk-{RANDOM} task-force; the key starts with {KEY.format('BEGIN')} and is in the vault",
    ],
)
def test_what_only_looks_like_one(text):
    assert not kind_in(text)


def test_this_projects_docs_and_git_log_raise_no_alarm():
    log = subprocess.run(["git", "-C", REPO, "log", "--format=fuller", "--raw"], capture_output=True, text=True).stdout
    texts = [log, *(path.read_text() for path in (REPO / "README.md", *REPO.glob("docs/*")))]
    assert len(log) > 1000 and [list(credentials(text)) for text in texts] == [[]] * len(texts)


HEX = "9f3c1a7e5b2d4086" * 4
# Each has {} where its secret stands.
IN_CONTEXT = [
    ("DB_PASSWORD={}", "hunter2"),
    ("export PGPASSWORD='{}' && psql", "correct horse battery"),
    ("MYSQL_PWD={} mysql", "correcthorsebattery"),
    ("DB_PASS={}", "Winter2026"),
    ("JWT_SECRET={}", "supersecret123"),
    ("SECRET_KEY_BASE={}", HEX),
    ("  password: {}", "Tr0ub4dor&3"),
    ("- **Password:** `{}`", "s3cr3t-Pw9"),
    ("the admin password is {}.", "Xk9#mQ2vLp"),
    ('{{"client_secret": "{}"}}', RANDOM[:32]),
    ('{{\\"apiKey\\": \\"{}\\"}}', RANDOM[:32]),
    ("api_key = '{}'", HEX[:32]),
    ("aws_secret_access_key = {}", f"{RANDOM[:19]}/{RANDOM[:20]}"),
    ("DD_API_KEY: {}", HEX[:32]),
    ("HEROKU_API_KEY={}", "550e8400-e29b-41d4-a716-446655440000"),
    ("//registry.test/:_authToken={}", RANDOM[:36]),
    ("deploy --token {} --wait", RANDOM[:24]),
    ("login --password {}", "hunter22"),
    ("Authorization: Bearer {}", RANDOM[:30]),
    ('-H "authorization: basic {}"', "YWRtaW46aHVudGVyMg=="),
    ("Authorization: token {}", HEX[:40]),
    ("-H 'X-Api-Key: {}' -d x", RANDOM[:20]),
    ("PRIVATE-TOKEN: {}", RANDOM[:20]),
    ("Ocp-Apim-Subscription-Key: {}", HEX[:32]),
    ("Cookie: sessionid={}; a=b", RANDOM[:26]),
    ("curl -s -u deploy:{} https://a.test", "hunter22"),
    ("curl -X POST \\\n  --user 'ci:{}' u", "Zk39fQpL"),
    ("curl -u {}: https://a.test", RANDOM[:24]),
    ("mysql -u root -p{} orders", "Zk39fQpL"),
    ("sshpass -p {} ssh a", "Zk39fQpL"),
    ("https://a.test/v1?api_key={}&page=2", RANDOM[:20]),
    ("https://a.test/v1?q=1&access_token={}", HEX[:20]),
    ("https://a.test/maps?key={}", RANDOM[:24]),
    ("https://a.test/b?sv=1&sig={}", f"{RANDOM[:30]}%2B"),
    ("https://{}@git.corp.net/a.git", HEX[:40]),
    ("POSTGRES://APP:{}@DB.CORP.NET/ORDERS", "Zk39fQpL"),
    ("MongoDB+SRV://app:{}@c0.corp.net", "orangejuice"),
    ("redis://:{}@localhost:6379", "Zk39fQpL"),
    ("Server=db;User Id=sa;PASSWORD={};Encrypt=true", "Zk39!fQpL"),
    ("server=db;uid=sa;pwd={};", "Zk39fQpL"),
    ("AccountName=a;AccountKey={};EndpointSuffix=x", f"{RANDOM}=="),
]
PREFIXED = [
    *(f"{prefix}{RANDOM[:48]}" for prefix in ("gsk_", "xai-", "pplx-", "r8_", "hvs.", "lin_api_", "ntn_", "figd_")),
    *(f"{prefix}{RANDOM[:48]}" for prefix in ("ya29.", "ATATT3", "sntrys_", "glsa_", "tskey-auth-", "dp.st.prd.")),
    *(f"{prefix}{HEX[:32]}" for prefix in ("SK", "key-", "shpat_", "dapi", "sbp_")),
    f"dop_v1_{HEX}",
    f"{HEX[:32]}-us12",
    f"123456789:AA{RANDOM[:33]}",
]
HARMLESS = """
postgres://app:app@localhost/dev
postgresql://orders:devpass@127.0.0.1:5432/orders amqp://guest:guest@rabbit redis://default:local123@redis
http://localhost:$PORT/@vite/client http://localhost:${PORT}/@fs/a http://host:PORT/@id/x
https://user:${TOKEN}@git.corp.net https://oauth2:$CI_JOB_TOKEN@git.corp.net https://u:****@a.corp.net
DB_PASSWORD=$DB_PASSWORD DB_PASSWORD=<ask Dana> PASSWORD="${PW}" POSTGRES_PASSWORD=postgres PASSWORD=changeme
DB_PASSWORD_FILE=/run/secrets/db PWD=/home/app/src OLDPWD=/srv/app password=$(pass show db)
password = settings.DB_PASSWORD; password=db_password; password=os.environ["PW"]; password=getpass()
password: required, minimum 12; the password is wrong; password reset flow: done; Password: rotated on Friday
password hashing: argon2id; the password is bcrypt-hashed; password policy v2; password sha256-hashed
max_tokens=4096 token_count=1284330 tokens: 120000 token=1284330123456 TOKEN_TTL=3600s
next_page_token=CiAKGjBpNDd2Nmp2Zml2cXRwYjBpOXA idempotency_key=550e8400-e29b-41d4-a716-446655440000
cache key: linux-node20-9f3c1a7e5b2d4086 primary key: order_id_v2 key=9f3c1a7e5b2d40869f3c
secret: orders-db-credentials-v2 secretName: tls-cert-2026 SECRET=projects/1234/secrets/db/versions/3
api_key = config.get("api_key") API_KEY=sk-... api key: in 1Password, token: see the vault
Authorization: Bearer $TOKEN Authorization: Bearer <token> a Bearer authentication scheme
curl -u "$USER:$PASS" https://a.test; curl -u user:password u; docker run -u 1000:1000 x; mysql -u root -p orders
fix token refresh: 4f2a91c0d3b7; refresh the token: 4f2a91c0d3b7; tests pass: 298/300; first_pass=complete
auth: OAuth2/OIDC; credentials: ~/.aws/credentials; private_key: /etc/ssl/private/app.key; signature: HMAC-SHA256
SSH_AUTH_SOCK=/tmp/ssh-Xk29fQpL/agent.1 GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }} secret=arn:aws:sm:eu:1234:x9Kq2L
the task-key-9f3c1a7e5b2d40869f3c1a7e5b2d4086 in pul-request-template-for-the-backend, secret_manager_client_factory
git@github.com:a/b.git ssh://deploy@10.0.0.4:2222/srv https://registry.test:443/@scope/name
""".strip().split("\n")


@pytest.mark.parametrize(("around", "secret"), [*IN_CONTEXT, *(("see {} there", token) for token in PREFIXED)])
def test_ordinary_forms_are_masked_and_nothing_around_them(around, secret):
    assert masked(around.format(secret)) == around.format(MASK)
    assert not credentials(around.format(MASK), on_suspicion=True)


@pytest.mark.parametrize("line", HARMLESS)
def test_harmless_lines_are_left_alone(line):
    assert masked(line) == line


@pytest.mark.parametrize(
    ("around", "secret"),
    [
        ("postgres://app:{}@localhost/dev", "local123"),
        ("password: {}", "marmalade"),
        ("the password is {}", "hunter2"),
        ("the token is {}", RANDOM[:20]),
        ("API_TOKEN={}", "staging-one"),
    ],
)
def test_what_may_be_one_is_masked_only_on_suspicion(around, secret):
    assert not kind_in(text := around.format(secret)) and masked(text, on_suspicion=True) == around.format(MASK)
