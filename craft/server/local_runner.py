"""The owner's runner, as a child of `craft serve`."""

import asyncio
import os
import subprocess
import sys

from django.conf import settings
from django.contrib.auth.models import User

from sessions_app.dashboard import local_agents
from sessions_app.models import Scope, Token

TOKEN_NAME = "craft serve"
STOP_SECONDS = 15
_SERVER_SECRETS = ("CRAFT_SECRET_KEY", "DATABASE_URL", "REDIS_URL", "DJANGO_SETTINGS_MODULE")


class LocalRunner:
    def __init__(self, owner: User) -> None:
        # The runner of a server that crashed may still be finishing its turns, so the latest tokens stay.
        for stale in Token.objects.filter(user=owner, name=TOKEN_NAME, scope=Scope.AGENT).order_by("-pk")[2:]:
            stale.delete()
        self.token, self._secret = Token.issue(owner, Scope.AGENT, TOKEN_NAME)
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, url: str) -> None:
        environment = {name: value for name, value in os.environ.items() if name not in _SERVER_SECRETS}
        environment |= {
            "CRAFT_URL": url,
            "CRAFT_TOKEN": self._secret,
            "CRAFT_DATA_DIR": str(settings.CRAFT_DATA_DIR),
        }
        # `-P`: the folder that the agent works in must not be able to lend us modules.
        command = [sys.executable, "-P", "-m", "craft", "agent", "--backend", "installed", "--watch-stdin"]
        command += ["--report", str(local_agents.report_path())]
        # In a session of its own, so that Ctrl-C reaches it once, through `stop`.
        self._process = subprocess.Popen(
            command, stdin=subprocess.PIPE, env=environment, start_new_session=True
        )

    async def stop(self) -> None:
        """While the server still answers, so that the runner can end its turns in the log."""
        if self._process:
            self._process.terminate()
            try:
                await asyncio.to_thread(self._process.wait, STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()
