"""Telling a secret from an ordinary value, by its name and by how it looks."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote

from ralph.secrets.pairs import pairs_in

SHORTEST = 8
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----END|\Z)", re.DOTALL)
_SECRET_WORD = (
    r"(api|access|secret|private|master|account|signing|encryption|license|app|service|client)_?key"
    r"|[a-z]*(token|secret|password|passphrase)|passwd"
)
_SECRET_NAME = re.compile(
    rf"(^|_)({_SECRET_WORD}|(db|smtp|mail|admin|root|user)?(pass|pwd?))s?(_(\d+|base|dev|test|staging|prod|live))*$"
)
# Such a name as often stands for a thing in the code, as in `STORAGE_KEY=user_settings` or `TOKEN_ISSUER=my-app`.
_DOUBTFUL_NAME = re.compile(rf"(^|_)(({_SECRET_WORD})_|(key|api|pat|auth|credential|salt|pepper|cookie)s?(_\d+)?$)")
_IDENTIFIER = re.compile(r"(?!sk[-_])[A-Za-z]{0,15}([_./: -][A-Za-z]{0,15})*(\d{1,4}[a-z]{0,2})?")
_PUBLIC_NAME = re.compile(
    r"(^|_)(public|publishable|config_key|site_?key)(_|$)|^(old)?pwd$|(^|_)((?<!secret_)ids?|sha\d*|commit|hash|digest"
    r"|integrity|checksum|rev|revision|ref|tag|version|model|bucket|host|address|name|path|dir)$"
)
_STOCK_WORD = r"(api|key|token|secret|password|pass|only|needed|used|set|test|testing|dev|development|local|example)"
_ORDINARY = re.compile(
    r"[a-z]{0,11}|\d{0,11}|(.)\1*"  # a word, a number, a filler
    r"|(\.\.?|~|/[a-z.]+|/Users|/Library|/Applications|/Volumes)(/.*)?"  # a path
    r"|\$\{?\w+\}?|<.*>"  # a reference, a blank to fill
    rf"|(?i:(not|test|dev|development|local|example)([_ -]{_STOCK_WORD})+|({_STOCK_WORD}|admin|root)1234?)"
    r"|[\w.]+[(\[]['\"].*[)\]][;,]?|process\.env\..*|pk_(test|live)_\w+"  # code that fetches it, Stripe's public key
    r"|(?i:.*(your[_ -]|change[_ -]?(me|this)|placeholder|xxxx).*)"
)
_URL = re.compile(r"\w[\w+.:-]*://(\S*)")
_LOGIN = re.compile(r"(?:\w[\w+.:-]{0,40}://)?[^\s:/@]*:([^\s/]+)@")
_FIELD = re.compile(r"(?<![\w-])(\w{1,40})=([^\s;&]+)")
_TOKEN = re.compile(r"[\w+/=:.~-]{20,}")
_KNOWN_PREFIX = re.compile(r"(sk|rk)[-_]|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|whsec_|npm_|hf_|AIza")


def secrets_in_file(name: str, text: str) -> dict[str, str]:
    """Each value, with what to call it."""
    pairs = pairs_in(text)
    if not pairs and is_random(text.strip()):
        pairs = [(name, text)]  # as Rails keeps master.key
    return secrets_among(pairs) | dict.fromkeys(_lines_of_keys(text), name)


def secrets_among(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    return {part: name for name, value in pairs for part in _secret_parts(_words_of(name), value.strip())}


def is_random(value: str) -> bool:
    """Whether a machine made it up, and not a person."""
    if not _TOKEN.fullmatch(value) or _ORDINARY.fullmatch(value) or value.startswith(("price_", "prod_")):
        return False
    return bool(_KNOWN_PREFIX.match(value)) or any(map(_is_jumbled, re.findall(r"[A-Za-z0-9]{16,}", value)))


def _secret_parts(name: str, value: str) -> Iterator[str]:
    if _PRIVATE_KEY.search(value):
        yield from _lines_of_keys(value)
        return
    url = _URL.fullmatch(value)
    if login := _LOGIN.match(value):
        yield from filter(_could_be_secret, (login[1], unquote(login[1])))
    if _PUBLIC_NAME.search(name):
        return
    if not url and (is_random(value) or _is_named_a_secret(name, value)):
        yield value
    # As in a webhook's address, a connection string or a header.
    yield from (part for key, part in _FIELD.findall(value) if _is_named_a_secret(_words_of(key), part))
    yield from filter(is_random, re.split(r"[/?&=#@]", url[1]) if url else value.split()[1:])


def _is_named_a_secret(name: str, value: str) -> bool:
    if _PUBLIC_NAME.search(name) or not _could_be_secret(value):
        return False
    return bool(_SECRET_NAME.search(name) or (_DOUBTFUL_NAME.search(name) and not _IDENTIFIER.fullmatch(value)))


def _could_be_secret(value: str) -> bool:
    return len(value) >= SHORTEST and not _ORDINARY.fullmatch(value)


def _is_jumbled(run: str) -> bool:
    """Names such as `x86_64` or `SomeLongClassName2` change between letters and digits only once or twice."""
    return len(re.findall(r"\d+|\D+", run)) > 4


def _lines_of_keys(text: str) -> Iterator[str]:
    """Output is read a line at a time, so each line is a secret by itself."""
    for body in _PRIVATE_KEY.findall(text):
        yield from re.findall(r"[A-Za-z0-9+/=]{40,}", body.replace("\\n", "\n"))


def _words_of(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[-./]", "_", name).lower()
