"""`start --monitor`, against a real tmux server on a private socket."""

import functools
import shlex
import shutil

import psutil

from tests.support.world import BLOCKED, HELD, RALPH, World, act, until


def panes(tmux, session="ralph-p"):
    listed = tmux("list-panes", "-t", f"={session}:", "-F", "#{@ralph-role} #{pane_id}")
    return dict(line.split() for line in listed.splitlines())


def shows(tmux, pane, text):
    return until(lambda: text in tmux("capture-pane", "-p", "-J", "-S", "-", "-t", pane))


def test_a_session_has_the_loop_and_the_dashboard_and_is_reused(world, tmux):
    world.write(world.home / ".tmux.conf", "set -g base-index 1\nset -g pane-base-index 1\n")
    tmux("new-session", "-d", "-s", "ralph-pp", "cat", env={"ANTHROPIC_AUTH_TOKEN": "stale"})
    world.project("A", "B", acts={"A": [HELD]})
    output = world.start("-m", "--once", "--model", "a b;", env={"SECRET": "s3cret-value"})
    assert "tmux attach -t ralph-p\n" in output
    first = panes(tmux)
    shows(tmux, first["loop"], "Bash: echo half")
    shows(tmux, first["dashboard"], "RUNNING")

    (call,) = world.calls()
    assert call.env["SECRET"] == "s3cret-value"
    assert "ANTHROPIC_AUTH_TOKEN" not in call.env
    assert "a b;" in call.argv
    assert not [p for p in psutil.process_iter(["cmdline"]) if "s3cret-value" in " ".join(p.info["cmdline"] or [])]
    assert not list(world.home.glob("**/launch-*"))

    pid = world.status()["pid"]
    world.start("-m")
    assert world.status()["pid"] == pid
    assert panes(tmux) == first

    tmux("send-keys", "-t", first["dashboard"], "q")
    until(lambda: "dashboard" not in panes(tmux))
    world.let_go()
    shows(tmux, first["loop"], "1 of 2 stories done")
    until(lambda: tmux("display", "-p", "-t", first["loop"], "#{pane_dead}").strip() == "1")
    shows(tmux, first["loop"], "git merge ralph/p")

    world.start("-m")
    shows(tmux, panes(tmux)["dashboard"], "COMPLETE")
    assert tmux("list-sessions", "-F", "#S").split() == ["ralph-p", "ralph-pp"]


def test_two_repositories_with_one_project_name_do_not_collide(world, tmux, tmp_path):
    (folder := tmp_path / "second #{x}").mkdir()
    other = World(folder).project("Other")
    other.env["TMUX_TMPDIR"] = world.env["TMUX_TMPDIR"]
    world.project(acts={"A": [HELD]}).start("-m")
    name = other.start("-m").split()[-1]

    assert name != "ralph-p"
    shows(tmux, panes(tmux, name)["loop"], "Other landed")
    assert world.status()["status"] == "running"


def test_on_a_terminal_it_attaches_and_detaching_leaves_the_run_going(world, tmux):
    world.project(acts={"A": [HELD]})
    terminal = functools.partial(tmux, "-L", "terminal")
    terminal("new-session", "-d", "-c", str(world.repo), f"env -u TMUX {shlex.join(RALPH)} start p -m; echo back; cat")
    try:
        shows(terminal, ":", "RUNNING")
        terminal("send-keys", "C-b", "d")
        shows(terminal, ":", "back")
        assert world.status()["status"] == "running"

        tmux("new-session", "-d", "-s", "work", "-c", str(world.repo), "sh")
        terminal("respawn-pane", "-k", "env -u TMUX tmux attach -t work")
        until(lambda: tmux("list-clients", "-F", "#S").strip() == "work")
        tmux("send-keys", "-t", "work", f"{shlex.join(RALPH)} start p -m", "Enter")
        until(lambda: tmux("list-clients", "-F", "#S").strip() == "ralph-p")
    finally:
        terminal("kill-server")


def test_a_run_started_elsewhere_is_watched_and_not_disturbed(world, tmux):
    run = world.project(acts={"A": [HELD]}).spawn_until_busy()
    world.start("-m")
    shows(tmux, panes(tmux)["logs"], "Bash: echo half")
    world.let_go()
    assert run.wait() == 0
    assert len(world.calls()) == 1


def test_errors_come_before_tmux_starts(world, tmux):
    assert "jobs is not valid" in world.project().start("-m", "--jobs", "0", code=2)
    assert "/login" in world.start("-m", code=5, env={"LOGGED_OUT": "1"})
    assert tmux("list-sessions") == ""

    world.program("git", shutil.which("git"))
    assert "install tmux" in world.start("-m", code=2, env={"PATH": str(world.folder / "bin")})


def test_colour_is_for_terminals_and_no_color_turns_it_off(world, tmux):
    world.project().start()
    for name, prefix in (("colour", ""), ("plain", "NO_COLOR=1")):
        tmux("new-session", "-d", "-s", name, "-c", str(world.repo), f"{prefix} {shlex.join(RALPH)} status p; cat")
        shows(tmux, name, "Build A")
        assert ("\x1b[" in tmux("capture-pane", "-p", "-e", "-t", name)) == (name == "colour")


def test_it_works_in_a_locale_that_is_not_utf_8(world, tmux):
    world.project().start("-m", env={"LC_ALL": "C"})

    shows(tmux, panes(tmux)["loop"], "A landed")


def test_it_works_in_a_folder_with_an_odd_name(world, tmux, tmp_path):
    name = "it's ␞ $HOME;"
    (tmp_path / name).mkdir()
    odd = World(tmp_path / name).project()
    odd.env["TMUX_TMPDIR"] = world.env["TMUX_TMPDIR"]

    odd.start("-m")

    shows(tmux, panes(tmux)["loop"], "A landed")


def test_a_line_break_in_a_sessions_folder_is_explained_where_libtmux_cannot_read_it(world, tmux, tmp_path):
    (tmp_path / "two\nlines").mkdir()
    tmux("new-session", "-d", "-s", "other", "-c", str(tmp_path / "two\nlines"), "cat")

    output = world.project().start("-m", code=None)

    if world.code:  # with an older libtmux
        assert world.code == 2 and "line break" in output
    else:
        shows(tmux, panes(tmux)["loop"], "A landed")


def test_a_closed_loop_pane_comes_back(world, tmux):
    world.project("A", "B").start("-m", "--once")
    shows(tmux, panes(tmux)["dashboard"], "STOPPED")
    until(lambda: tmux("display", "-p", "-t", panes(tmux)["loop"], "#{pane_dead}").strip() == "1")
    tmux("kill-pane", "-t", panes(tmux)["loop"])

    world.start("-m")

    shows(tmux, panes(tmux)["loop"], "B landed")


def test_a_failure_of_tmux_is_explained(world):
    world.project().program("tmux", "sh -c 'echo no room >&2; exit 1'")

    output = world.start("-m", code=2)

    assert "no room" in output
    assert "Ralph needs tmux 3.2a or later." in output


def test_it_stays_up_while_a_question_is_open(world, tmux):
    world.project(acts={"A": [BLOCKED, act()]}).start("-m")
    dashboard = panes(tmux)["dashboard"]
    shows(tmux, dashboard, "WAITING")
    world.ralph("hint", "p", "--story", "A", "Here it is")
    shows(tmux, dashboard, "COMPLETE")
