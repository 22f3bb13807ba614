from datetime import datetime

import pytest

from ralph.agents.base import FaultKind
from ralph.agents.blocks import review_block, status_block
from ralph.agents.faults import classify
from tests.support.world import block

NOW = datetime.fromisoformat("2026-12-30T18:00:00+00:00").timestamp()


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (block(), "COMPLETE"),
        (f"```text\n{block('in progress')}\n```\nBye", "IN_PROGRESS"),
        ("**---ralph_status---**\r\n**Status:** **Complete**.\r\n**---end_ralph_status---**", "COMPLETE"),
        ("---RALPH_STATUS---\n- **STATUS**: `BLOCKED`\n---END_RALPH_STATUS---", "BLOCKED"),
        (f"{block()}\nOn second thoughts:\n{block('IN_PROGRESS')}", "IN_PROGRESS"),
        (f"{block()}\n---RALPH_STATUS---\nSTATUS: COMPLETE", ""),
        (block("COMPLETE | IN_PROGRESS | BLOCKED"), ""),
        (block("NOT COMPLETE"), ""),
        (block("INCOMPLETE", tests_status="COMPLETE", exit_signal="true"), ""),
        ("STATUS: COMPLETE", ""),
        ("Done.\n<promise>COMPLETE</promise>\n", "COMPLETE"),
        ("I will not say <promise>COMPLETE</promise>", ""),
        (f"{block('IN_PROGRESS')}\n<promise>COMPLETE</promise>", "IN_PROGRESS"),
    ],
)
def test_the_status_block(answer, status):
    assert status_block(answer)["STATUS"] == status


@pytest.mark.parametrize(
    ("words", "kind", "wait"),
    [
        ("https://ai.google.dev/gemini-api/docs/rate-limits.", FaultKind.LIMIT, None),
        ("* Quota exceeded for generativelanguage, limit: 50\nPlease retry in 400.5s.", FaultKind.LIMIT, 400.5),
        ("* Quota exceeded for generativelanguage, limit: 0\nPlease retry in 4s.", FaultKind.UNAVAILABLE, None),
        ("https://platform.openai.com/docs/guides/error-codes/api-errors.", FaultKind.UNAVAILABLE, None),
    ],
)
@pytest.mark.parametrize("status", [None, 429])
def test_a_quota_that_mentions_billing_is_waited_for_unless_there_is_none(words, kind, wait, status):
    lead = "You exceeded your current quota, please check your plan and billing details."
    fault = classify(f"{lead} {words}", NOW, status)
    assert (fault.kind, fault.resets_at) == (kind, wait and NOW + wait)


def test_anothers_spending_cap_is_waited_for():
    assert classify("Spending cap reached resets 11pm", NOW, 429).kind == FaultKind.LIMIT


def test_fields_may_run_over_several_lines():
    fields = status_block(block(learnings="\n- Note: one\n- two", files_modified="3"))
    assert (fields["LEARNINGS"], fields["FILES_MODIFIED"]) == ("- Note: one\n- two", "3")


@pytest.mark.parametrize("verdict", ["APPROVE | REJECT", "do not approve", "APPROVE?", ""])
def test_an_unclear_verdict_is_none(verdict):
    assert review_block(f"---RALPH_REVIEW---\nVERDICT: {verdict}\n---END_RALPH_REVIEW---")[0] == ""


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("Claude AI usage limit reached|1762952400", "2025-11-12T13:00+00:00"),
        ("Claude usage limit reached. Your limit will reset at 3pm (America/Bogota).", "2026-12-30T15:00-05:00"),
        ("You've hit your session limit · resets 4:50pm (Asia/Shanghai)", "2026-12-31T16:50+08:00"),
        ("You've hit your 5-hour limit - resets 5:45pm (UTC)", "2026-12-30T17:45+00:00"),
        ("You've hit your 5-hour limit ∙ resets 12am (UTC)", "2026-12-31T00:00+00:00"),
        ("You've hit your weekly limit · resets Jan 3, 7am (Europe/Zurich)", "2027-01-03T07:00+01:00"),
        ("You've hit your usage limit. … try again at Jun 11th, 2027 12:27 AM.", "2027-06-11T00:27"),
        ("You've hit your Opus limit", None),
    ],
)
def test_limits_given_as_text(text, moment):
    fault = classify(text, NOW)
    assert fault.kind == FaultKind.LIMIT
    assert fault.resets_at == (moment and datetime.fromisoformat(moment).timestamp())


@pytest.mark.parametrize(
    ("text", "hour"), [("Session limit reached ∙ resets 8pm", 20), ("You're out of extra usage · resets 9am", 9)]
)
def test_a_reset_without_a_zone_is_local_time(text, hour):
    assert datetime.fromtimestamp(classify(text, NOW).resets_at).hour == hour


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("Credit balance is too low", FaultKind.UNAVAILABLE),
        ("You've hit your org's monthly usage limit", FaultKind.UNAVAILABLE),
        ("TypeError in rate_limiter.js:500", FaultKind.CRASH),
    ],
)
def test_what_waiting_cannot_mend(text, kind):
    assert classify(text, NOW).kind == kind
