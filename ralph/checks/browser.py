"""A headless Chrome that an agent drives with Playwright's command line."""

import os
from pathlib import Path

from ralph.model import Model

COMMAND = "playwright-cli"


class Browser(Model):
    chrome: Path
    tools: Path | None = None
    """The npm folder with COMMAND, unless that is on the user's PATH."""

    def adjust(self, env: dict[str, str], session: str) -> None:
        if self.tools:
            env["PATH"] = f"{self.tools / 'node_modules/.bin'}{os.pathsep}{env['PATH']}"
        env["PLAYWRIGHT_CLI_SESSION"] = session
        env["PLAYWRIGHT_MCP_EXECUTABLE_PATH"] = str(self.chrome)
        env["PLAYWRIGHT_MCP_OUTPUT_DIR"] = env["RALPH_ARTIFACTS"]  # or its snapshots would be committed
        env["PLAYWRIGHT_MCP_SANDBOX"] = "false"  # Chrome's own cannot start inside the wall, nor as root
        env["NO_UPDATE_NOTIFIER"] = "1"
