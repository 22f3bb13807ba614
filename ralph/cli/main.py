"""The `ralph` command, and the one handler that turns failures into messages and exit codes."""

import gc
import io
import os
import sys
lazy import traceback

import click

from ralph.cli import authoring, changing, demo, doctor, init, reading, review, start, steering, tools
from ralph.errors import Exit, RalphError
lazy from ralph.ui.terminal import echo


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="ralph-prd", prog_name="ralph")
def ralph() -> None:
    """Turn a PRD into a checked git branch while you are away.

    Begin with `ralph new NAME`, or try `ralph demo`. NAME is a project's name, or the path of a PRD.
    """


for _command in (
    *(init.init, authoring.new, authoring.convert, authoring.lint, start.start),
    *(reading.monitor, reading.status, reading.logs, reading.report, review.review),
    *(steering.pause, steering.resume, steering.stop, steering.hint, steering.retry, steering.skip, steering.accept),
    *(changing.sync, changing.undo, changing.revise, changing.add),
    *(tools.pr, doctor.doctor, tools.clean, tools.skills, demo.demo),
):
    ralph.add_command(_command)


def main() -> None:
    if sys.getfilesystemencoding() != "utf-8":  # ids and paths must mean the same in any locale
        os.execv(sys.executable, [sys.executable, "-P", "-X", "utf8", "-m", "ralph", *sys.argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    gc.set_threshold(50_000)  # reading a long journal makes many objects and no cycles
    code = _exit_code()
    gc.freeze()  # nor is there anything to collect on the way out
    sys.exit(code)


def _exit_code() -> int:
    try:
        return int(ralph.main(prog_name="ralph", standalone_mode=False) or Exit.OK)
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except click.Abort:
        return 130
    except RalphError as error:
        return _fail(str(error), error.exit_code)
    except OSError as error:
        return _fail(f"{error}. Fix that, and run the same command again.", Exit.BAD_INPUT)
    except Exception:
        report = f"{traceback.format_exc()}\nThis is a bug in Ralph (Python {sys.version.split()[0]}, {sys.platform})."
        return _fail(f"{report} Your work is kept; please report the lines above.", Exit.BUG)


def _fail(message: str, code: int) -> int:
    echo(message, "red", err=True)
    return code
