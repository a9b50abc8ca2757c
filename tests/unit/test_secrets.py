"""What counts as a credential."""

import base64
import json
import random
import subprocess

import pytest

from support.lab import REPO
from support.notes import TOKEN
from workfaced.notes.secrets import MASK, credentials, kind_in, masked
from workfaced.notes.secrets.file_names import names_a_secret_file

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
        (f"AQ.Ab8-{RANDOM[:46]}", "Google"),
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
    ("https://ci:{}@git.corp.net/a", "p@ssw0rd9"),
    ("echo {} | gh secret set DEPLOY", RANDOM[:20]),
    ('echo -n "{}" | docker login -u ci --password-stdin', "orange juice"),
    ("printf '%s' '{}' | npx wrangler secret put API", "Winter2026!"),
    ("echo {} | base64 | vercel env add DB production", HEX[:32]),
    ("echo '{}' | sudo -S ls", "marmalade"),
    ("gh secret set DEPLOY --repo a/b --body {}", RANDOM[:20]),
    ("gh secret set DEPLOY <<< '{}'", RANDOM[:20]),
    ("gh auth login --with-token <<EOF\n{}\nEOF", HEX[:40]),
    ("fly secrets set STRIPE={}", RANDOM[:20]),
    ("dotnet user-secrets set Db:Main '{}'", "Zk39fQpL"),
    ("kubectl create secret generic db --from-literal=password={}", "marmalade"),
    ("aws ssm put-parameter --name /db --value {} --type SecureString", "Zk39fQpL"),
    ("aws configure set aws_secret_access_key {}", RANDOM[:40]),
    ("npm config set //registry.test/:_authToken {}", RANDOM[:36]),
    ("htpasswd -bc .htpasswd dana {}", "marmalade"),
    ("openssl enc -pass pass:{} -in a", "marmalade"),
    ("keytool -list -storepass {}", "marmalade"),
    ("sqlcmd -U sa -P {}", "Zk39fQpL"),
    ("vault login {}", f"s.{RANDOM[:24]}"),
    ("ENV DB_PASSWORD {}", "hunter22"),
    ("machine a.test login ci password {}", "hunter22"),
    ("| DB_PASSWORD | {} |", "hunter22"),
    ("| `API_KEY` | `{}` | staging |", RANDOM[:20]),
    ("|**Password**|{}|", "Zk39fQpL"),
    ("| User | Password | Host |\n|---|---|---|\n| ci | none | a |\n| dana | `{}` | db1 |", "Zk39fQpL"),
    (" login | password\n-------+---------\n dana  | {}\n(1 row)", "Zk39fQpL"),
    ("name,api_key,role\r\nci,{},admin", RANDOM[:20]),
    ("ALTER USER app WITH PASSWORD '{}';", "orangejuice"),
    ("create role app login password '{}'", "hunter22"),
    ("CREATE USER 'a'@'%' IDENTIFIED BY '{}';", "orangejuice"),
    ("alter user a identified with caching_sha2_password by '{}'", "hunter22"),
    ("CREATE LOGIN a WITH PASSWORD = N'{}'", "orangejuice"),
    ("INSERT INTO users (id, name, password) VALUES (1, 'a, b', NULL), (now(), 'c', '{}');", "orangejuice"),
    ("- name: DB_PASSWORD\n  value: {}", "hunter22"),
    ("- name: API_TOKEN\n  value: '{}'", RANDOM[:20]),
    ("password: >-\n    {}\nuser: a", "Zk39fQpL"),
    ('{{"name": "DB_PASSWORD", "value": "{}"}}', "orangejuice"),
    ("<password>{}</password>", "orangejuice"),
    ('<ApiKey type="live"><![CDATA[{}]]></ApiKey>', RANDOM[:20]),
    ('<add key="DbPassword" value="{}"/>', "orangejuice"),
    ('<property name="connection.password">{}</property>', "Zk39fQpL"),
    ("<key>Password</key>\n<string>{}</string>", "Zk39fQpL"),
    ("define('DB_PASSWORD', '{}');", "Zk39fQpL"),
    ('source.setPassword("{}");', "Zk39fQpL"),
    ('password: str = "{}"', "orangejuice"),
    ("password for the staging db: {}", "Zk39fQpL"),
    ("Passwort: {}", "Sommer2026"),
    ("Das Kennwort lautet {}.", "Zk39fQpL"),
    ("Mot de passe : {}", "Zk39fQpL"),
    ("clé API : {}", RANDOM[:20]),
    ("La contraseña de producción es {}", "Zk39fQpL"),
    ("SENHA={}", "orangejuice"),
    ("Пароль от базы: {}", "Zk39fQpL"),
    ("数据库密码是{}，不要外传", "Zk39fQpL"),
    ("密钥：{}", RANDOM[:20]),
    ("パスワードは「{}」です", "Zk39fQpL"),
    ("APIキー: {}", RANDOM[:20]),
    ("비밀번호: {}", "Zk39fQpL"),
    ("AccountName=a;AccountKey={};EndpointSuffix=x", f"{RANDOM}=="),
]
PREFIXED = [
    *(f"{prefix}{RANDOM[:48]}" for prefix in ("gsk_", "xai-", "pplx-", "r8_", "hvs.", "lin_api_", "ntn_", "figd_")),
    *(f"{prefix}{RANDOM[:48]}" for prefix in ("ya29.", "ATATT3", "sntrys_", "glsa_", "tskey-auth-", "dp.st.prd.")),
    *(f"{prefix}{HEX[:32]}" for prefix in ("SK", "key-", "shpat_", "dapi", "sbp_")),
    *(f"{prefix}{RANDOM[:48]}" for prefix in ("glagent-", "ABSK", "fm2_", "sha256~", "sgp_", "sk_prod_", "EZAK")),
    f"pat{RANDOM[:14]}.{HEX}",
    f"dt0c01.{RANDOM[:24]}.{RANDOM}abcd",
    "sq0atp-aB3-dE5_fG7-hI9_jK1-mN",
    f"dop_v1_{HEX}",
    f"{HEX[:32]}-us12",
    f"123456789:AA{RANDOM[:33]}",
]
HARMLESS = f"""
postgres://app:app@localhost/dev
postgresql://orders:devpass@127.0.0.1:5432/orders amqp://guest:guest@rabbit redis://default:local123@redis
http://localhost:$PORT/@vite/client http://localhost:${{PORT}}/@fs/a http://host:PORT/@id/x
https://user:${{TOKEN}}@git.corp.net https://oauth2:$CI_JOB_TOKEN@git.corp.net https://u:****@a.corp.net
DB_PASSWORD=$DB_PASSWORD DB_PASSWORD=<ask Dana> PASSWORD="${{PW}}" POSTGRES_PASSWORD=postgres PASSWORD=changeme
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
SSH_AUTH_SOCK=/tmp/ssh-Xk29fQpL/agent.1 GITHUB_TOKEN: ${{{{ secrets.GITHUB_TOKEN }}}} secret=arn:aws:sm:eu:1234:x9Kq2L
the task-key-9f3c1a7e5b2d40869f3c1a7e5b2d4086 in pul-request-template-for-the-backend, secret_manager_client_factory
git@github.com:a/b.git ssh://deploy@10.0.0.4:2222/srv https://registry.test:443/@scope/name
fixed token: 7e1a96f..254e89b; fixed the token: {HEX[:40]}; auth: 7e1a96f,254e89b; token: 7e1a96f~3..HEAD
auth: src/auth/login2.ts:120; token: 2026-10-03T14:20:00Z; secret: v2.14.0-rc1; password: PR#1234; password: 12-chars
private_key: Zeroizing<Vec<u8>>; auth := &http.BasicAuth{{; const token = JSON.parse(stored); idToken: googleIdToken
| DB_PASSWORD | the database's password | required | and | API_KEY | $API_KEY | and rg "AuthProvider|SourceAuth|Probe9"
echo $TOKEN | gh secret set A; echo "$PW" | docker login --password-stdin; cat key | gh secret set B; echo done | tee a
gh secret set REGION --body eu-west-1; run gh secret set for each repo; vault login failed; fields ["password", "email"]
the row is identified by order_id2; identified as flaky; <password>${{env.PW}}</password> <label>Password</label>
Passwort: siehe Tresor; la contraseña es incorrecta; 密码是必填的; パスワード: 未設定
clave: order_id_v2; ключ: orders_2026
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


BODY = base64.encodebytes(random.Random(1).randbytes(900)).decode().split()
KEY_LINES = [KEY.format("BEGIN"), *BODY, KEY.format("END")]
AS_TOOLS_SHOW_IT = {
    "numbered": lambda lines: "\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, 1)),
    "with arrows": lambda lines: "\n".join(f"{number:05}→{line}" for number, line in enumerate(lines, 1)),
    "by grep": lambda lines: "\n".join(f"/srv/{'deploy/' * 12}id:{n}:{line}" for n, line in enumerate(lines)),
    "in a diff": lambda lines: "\n".join(f"+{line}" for line in lines),
    "quoted": lambda lines: "\r\n".join(f"> {line}" for line in lines),
    "in a log": lambda lines: "\n".join(f"2026-10-03T14:20:00Z web-1 | {line} (stdout)" for line in lines),
    "as JSON": lambda lines: json.dumps(json.dumps("\r\n".join(lines))),
    "as strings": lambda lines: " +\n".join(f'  "{line}\\n"' for line in lines),
    "as HTML": "<br/>".join,
    "on one line": "".join,
}


@pytest.mark.parametrize("shown", AS_TOOLS_SHOW_IT)
@pytest.mark.parametrize("part", [slice(None), slice(5), slice(-4, None)], ids=["whole", "start", "end"])
def test_a_private_key_is_masked_however_its_lines_are_set(shown, part):
    text = masked(f"before\n{AS_TOOLS_SHOW_IT[shown](KEY_LINES[part])}\nafter")
    assert not [line for line in BODY if line[:12] in text or line[-12:] in text]
    assert text.startswith("before\n") and text.endswith("\nafter")


def test_the_middle_of_a_key_is_masked_on_suspicion():
    text = AS_TOOLS_SHOW_IT["numbered"](BODY[3:8])
    assert not kind_in(text) and masked(text, on_suspicion=True).split() == ["1", *MASK.split()]


@pytest.mark.parametrize(
    "text",
    [
        *["cat .env", "/srv/app/.env.production", "source prod.env && run", "head -3 ~/.ssh/id_ed25519", "tls.key"],
        *["jq . <gcp-credentials.json", "~/.aws/credentials", "config/secrets.yml", "cat ~/.netrc|wc", "a.tfvars"],
    ],
)
def test_a_name_says_that_a_file_holds_secrets(text):
    assert names_a_secret_file(text)


@pytest.mark.parametrize(
    "text", [".env.example", "~/.ssh/id_rsa.pub", "src/secrets.py", "grep process.env a.js", "rg credentials", "env"]
)
def test_a_name_does_not_say_so(text):
    assert not names_a_secret_file(text)
