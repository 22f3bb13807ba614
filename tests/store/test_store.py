import pytest

from ralph.errors import RalphError
from ralph.logs import Pruner
from ralph.store import config, events, settings
from ralph.store.journal import Journal


def test_settings_come_from_the_strongest_source(inside, monkeypatch):
    keys = ["jobs", "calls", "max_attempts", "max_story_calls", "breaker_parked"]
    for strength, path in enumerate([config.user_file(), "ralph.toml", "projects/p/ralph.toml"]):
        inside.write(path, "\ufeff" + "".join(f"{key}\t= {strength + 11}\r\n" for key in keys[strength:]))
    for key in keys[3:]:
        monkeypatch.setenv(f"RALPH_{key.upper()}", "14")
    chosen = settings.load(inside.repo, inside.prd.parent, {keys[4]: "15"})
    assert [getattr(chosen, key) for key in keys] == [11, 12, 13, 14, 15]


@pytest.mark.parametrize(("value", "checks"), [('["a", "b"]', ["a", "b"]), ("[ -e x ]", ["[ -e x ]"]), ("[]", [])])
def test_a_variable_holds_one_command_or_a_list(inside, monkeypatch, value, checks):
    monkeypatch.setenv("RALPH_CHECKS", value)
    assert settings.load(inside.repo, inside.repo).checks == checks


def test_a_mistyped_variable_is_refused_but_another_tools_is_not(inside, monkeypatch):
    monkeypatch.setenv("RALPH_HOME", "/somewhere")
    settings.load(inside.repo, inside.repo)
    monkeypatch.setenv("RALPH_MAX_COSTS", "5")
    with pytest.raises(RalphError, match="Did you mean 'max_cost'"):
        settings.load(inside.repo, inside.repo)


def test_a_torn_line_costs_the_journal_nothing_else(tmp_path):
    journal = Journal(tmp_path / "journal.jsonl")
    journal.append(first := events.Notice(text="one"))
    with journal.path.open("ab") as file:
        file.write(b'{"v": 1, "event": "Noti')
    assert list(journal.news()) == [first]
    journal.append(second := events.Hint(text="two \ud83d", story="A"))
    assert list(journal.news()) == [second]


def test_an_event_with_a_field_of_a_later_release_is_read(tmp_path):
    path = tmp_path / "journal.jsonl"
    path.write_text('{"v": 1, "event": "Hint", "at": 5, "text": "Use pnpm", "sent_from": "a phone"}\n')
    assert list(Journal(path).news()) == [events.Hint(text="Use pnpm", at=5)]


def test_the_oldest_logs_go_first_and_other_files_stay(tmp_path):
    for name in ("9999-A.log", "10000-B.log", "my-notes.txt"):
        (tmp_path / name).write_bytes(b"x" * 400)
    pruner = Pruner(tmp_path, 0.001)
    (tmp_path / "10001-C.jsonl").write_bytes(b"x" * 400)
    pruner.add("10001-C")
    assert {path.name for path in tmp_path.iterdir()} == {"10000-B.log", "10001-C.jsonl", "my-notes.txt"}
