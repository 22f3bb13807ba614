"""What counts as a secret, and how it is masked."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ralph import redaction
from ralph.secrets.values import secrets_among, secrets_in_file
from ralph.text import clip, one_line

TOKEN = "a1B2c3D4e5F6g7H8i9J0k1L2"


@pytest.fixture(autouse=True)
def no_secrets(monkeypatch):
    monkeypatch.setattr(redaction, "_spellings", ())


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("API_KEY=dummy-secret-value\n", "dummy-secret-value"),
        ("export DB_PASSWORD='correct horse # battery'  # note\r\n", "correct horse # battery"),
        ('JWT_SECRET = "hunter2hunter2"\n', "hunter2hunter2"),
        ("SMTP_PASS=p@ss:w0rd! # note\r\n", "p@ss:w0rd!"),
        (f"STRIPE={TOKEN}", TOKEN),
        ("DATABASE_URL=postgres://app:s3cr3t%21pw@localhost:5432/app", "s3cr3t!pw"),
        (f"WEBHOOK_URL=https://hooks.example.com/services/{TOKEN}", TOKEN),
        ('{"env": {"githubToken": "dummy-value-1"}, "port": 3000}', "dummy-value-1"),
        ("production:\n  secret_key_base: dummy-value-2\n", "dummy-value-2"),
        ("return ['password' => 'dummy-value-3'];", "dummy-value-3"),
        ("//127.0.0.1:9/:_authToken=dummy-value-4", "dummy-value-4"),
        (f"{TOKEN}\n", TOKEN),
        *((f"{name}=k8Hq2Zp9!x", "k8Hq2Zp9!x") for name in ("DBPASS", "ADMIN_PW", "MYSQL_PASSWORD_ROOT", "HEROKU_API")),
        ("DB_PASSWORD=prod_dummyValue", "prod_dummyValue"),
        ("MAPS_KEY=AbCdEfGhIjKlMnOpQrSt", "AbCdEfGhIjKlMnOpQrSt"),
        ("DSN=app:dummy-value-7@tcp(db:3306)/app", "dummy-value-7"),
        ("DSN='host=db password=dummy-value-8 user=app'", "dummy-value-8"),
        ("secret: >-\n  dummy-value-9\n", "dummy-value-9"),
        ("<server><password>dummy-value-10</password></server>", "dummy-value-10"),
        ("REDIS_CACHE_PASSWORD=[x7Qp!r2Zm", "[x7Qp!r2Zm"),
        (f"COSMOS_PRIMARY_KEY={TOKEN}", TOKEN),
        (f"VAULT_SECRET_ID={TOKEN}", TOKEN),
        (f'AUTH_HEADER="Bearer {TOKEN}"', TOKEN),
        ("STORAGE=AccountName=app;AccountKey=dummy/value+5==;Suffix=example.com", "dummy/value+5=="),
        ("JDBC=jdbc:postgresql://db/app?user=app&password=dummy-value-6", "dummy-value-6"),
        (f'KEY="-----BEGIN PRIVATE KEY-----\\n{TOKEN * 2}\\n-----END PRIVATE KEY-----"', TOKEN * 2),
        (f"-----BEGIN RSA PRIVATE KEY-----\n{TOKEN * 2}\n-----END RSA PRIVATE KEY-----\n", TOKEN * 2),
    ],
)
def test_secrets_are_found_in_any_kind_of_settings_file(text, value):
    assert value in secrets_in_file("file", text)


@pytest.mark.parametrize(
    "line",
    [
        *("DEBUG=true", "PORT=3000", "DB_HOST=localhost", "NODE_ENV=development", "API_KEY=", "USE_AUTH=disabled"),
        *("DB_PASSWORD=postgres", "API_KEY=your-api-key-here", "TOKEN=${OTHER_TOKEN}", "SECRET=xxxxxxxxxxxxxxxx"),
        *("DATABASE_URL=postgres://postgres:postgres@localhost:5432/app", "API_URL=https://api.example.com/v1/users"),
        *("TOKEN_EXPIRY=86400000", "AUTH_PROVIDER=google-oauth2", "CACHE_KEY=user_profile_v2", "AUTHOR=A. Writer 2"),
        *("SSH_KEY=~/.ssh/id_ed25519", "PWD=/home/me/my-project", "SSH_AUTH_SOCK=/tmp/ssh-a1B2c3D4e5/agent.1"),
        *(f"NEXT_PUBLIC_API_KEY={TOKEN}", f"CLIENT_ID={TOKEN}", f"GIT_SHA={'a1b2' * 10}", "APP_NAME=My Shop Online"),
        *("SESSION_COOKIE=session_id", "STORAGE_KEY=user_settings", "FLAGS=--max-old-space-size=4096 --trace"),
        *("SESSION_COOKIE=connect.sid", "CSRF_COOKIE=XSRF-TOKEN", "S3_KEY=uploads/avatars", "API_KEY=test-api-key"),
        *("API_KEY=not-needed", "JWT_SECRET=development-only", "DB_PASSWORD=password123", "PASSWORD_HASHER=argon2id"),
        *(f"STRIPE_PRICE_PRO=price_{TOKEN}", f"IMAGE_TAG={'a1b2' * 10}", "MAIL_TO=mailto:support@example.com"),
        *("SECRET_KEY=os.getenv('KEY')", "token=process.env.NPM_TOKEN,"),
        *("MODEL=claude-sonnet-4-5-20250929", "TARGET=x86_64-unknown-linux-gnu", "GIT_CONFIG_KEY_0=safe.directory"),
    ],
)
def test_ordinary_values_are_none(line):
    assert secrets_in_file(".env", line) == secrets_among([line.split("=", 1)]) == {}


@pytest.mark.timeout(20)
@pytest.mark.parametrize(
    "unit",
    ["a", "a=", "a=b ", "/a", "/a.", "a: ", 'a="', "a://", "a:", "<a>", "a_", " ", "-----BEGIN PRIVATE KEY-----"],
)
def test_no_file_takes_long(unit):
    assert secrets_in_file("file", "KEY_FILE=x" + unit * (500_000 // len(unit)) + "!").keys() <= {""}


@given(st.text(min_size=8).map("s3cr3t{}".format), st.text(), st.integers(5, 40))
def test_a_mask_hides_the_value_in_json_and_where_text_is_cut(value, before, width):
    redaction._spellings = ()
    redaction.register({value: 'odd "name"'})
    text = before + value
    assert "s3cr3t" not in json.loads(redaction.mask(json.dumps(text)))
    assert "s3cr3t" not in one_line(text, width) + clip(text, width)
