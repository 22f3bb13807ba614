"""Telling from an error's words what kind it is. Never used on a healthy answer."""

import re
from datetime import datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo

from ralph.agents.base import Fault, FaultKind
from ralph.text import one_line

_OF_GOOGLE = re.compile(r"gemini-api/docs|generativelanguage|RESOURCE_EXHAUSTED")
_NO_QUOTA = re.compile(r"limit: 0(?!\d|\.\d)|spend(ing)? cap|credits are depleted", re.IGNORECASE)
_RETRY_IN = re.compile(r"retry (?:in|after) (\d+(?:\.\d+)?)s\b")
_WORDS = {
    FaultKind.UNAVAILABLE: (
        r"credit balance|org.s monthly usage limit|plan and billing|insufficient.quota|not logged in|/login"
        r"|(invalid|incorrect|missing).{0,12}api.key|api.key (is )?(not valid|missing|expired)|unauthorized"
        r"|missing environment variable|authentication.(failed|error)|must specify the \w+_KEY|set an auth method"
        r"|model.{0,40}(not found|does not exist)|(unknown|unexpected) (option|argument)"
    ),
    FaultKind.LIMIT: (
        r"limit reached|hit your .{0,20}limit|out of extra usage|daily quota|exhausted your capacity|usage limit"
        r"|rate.limit(ed| exceeded|_error|[.])(?!\w)|too many requests|resource.{0,12}exhausted"
    ),
    FaultKind.TRANSIENT: (
        r"overloaded|high demand|(status|error|http)\W{1,3}5\d\d\b|internal server error|service unavailable"
        r"|bad gateway|connection (refused|reset|error|failed)|ECONN|ENOTFOUND|ETIMEDOUT|EAI_AGAIN"
        r"|request timed out|stream disconnected|fetch failed|network error|(cannot|unable to) connect"
        r"|returned an empty (text )?response|no final response text|invalid stream|stream ended"
    ),
}
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_RESET = re.compile(
    r"(?:resets?|try again)(?: at| on)?\s+"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})\w*\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?:(?P<year>\d{{4}}),? )?(?:at )?)?"
    r"(?P<hour>\d\d?)(?::(?P<minute>\d\d))?\s*(?P<half>[ap]m)?(?(minute)|(?(half)|(?!)))"
    r"(?:\s*\((?P<zone>[\w/+-]+)\))?",
    re.IGNORECASE,
)
# A reset this recently past is a slow clock or a late reset, not tomorrow's.
_JUST_PAST = timedelta(hours=1)


def classify(message: str, now: float, status: int | None = None, *, is_googles: bool = False) -> Fault:
    by_words = _kind_by_words(message, is_googles)
    if status in (401, 402, 403, 404):
        kind = FaultKind.UNAVAILABLE
    elif status == 429:
        kind = FaultKind.UNAVAILABLE if by_words == FaultKind.UNAVAILABLE else FaultKind.LIMIT
    elif status and (status >= 500 or status == 408):
        kind = FaultKind.TRANSIENT
    else:
        kind = by_words or FaultKind.CRASH
    return Fault(
        kind=kind,
        message=one_line(message, 400),
        resets_at=reset_time(message, now) if kind == FaultKind.LIMIT else None,
    )


def _kind_by_words(message: str, is_googles: bool) -> FaultKind | None:
    if is_googles or _OF_GOOGLE.search(message):
        if _NO_QUOTA.search(message):
            return FaultKind.UNAVAILABLE
        # Google says so of any quota, a minute's too, and goes on to speak of billing. OpenAI means an empty account.
        if "exceeded your current quota" in message:
            return FaultKind.LIMIT
    return next((kind for kind, words in _WORDS.items() if re.search(words, message, re.IGNORECASE)), None)


def reset_time(message: str, now: float) -> float | None:
    if seconds := _RETRY_IN.search(message):
        return now + float(seconds[1])
    if epoch := re.search(r"\|(\d{10})\b", message):
        return float(epoch[1])
    if not (found := _RESET.search(message)):
        return None
    today = datetime.fromtimestamp(now, _zone(found["zone"]))
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    try:
        moment = today.replace(hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0)
        if not found["month"]:
            days = (moment + timedelta(days=shift) for shift in (-1, 0, 1))
            return next(day for day in days if day > today - _JUST_PAST).timestamp()
        month = _MONTHS.index(found["month"].lower()) + 1
        year = int(found["year"] or today.year + round((today.month - month) / 12))  # the nearest one
        return moment.replace(year=year, month=month, day=int(found["day"])).timestamp()
    except ValueError:
        return None


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except KeyError, ValueError, OSError:
        return None
