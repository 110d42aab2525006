"""Agent programs as child processes that never outlive the runner."""

import asyncio
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Self

from craft.agents import reaper
from craft.agents.environment import agent_environment
from craft.client import TurnFailed
from events_app.types.limits import KIB, MIB
from events_app.types.typed_errors import TypedError

MAX_LINE_BYTES = 64 * MIB
_STDERR_TAIL_BYTES = 2 * KIB


class Child:
    """A program in a process group of its own, with pipes and without our secrets."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin
        assert process.stdout
        assert process.stderr
        self.process = process
        self.stdin = process.stdin
        self.stdout = process.stdout
        self._stderr_tail = b""
        self._listening = asyncio.create_task(self._listen(process.stderr))
        self._stopping: asyncio.Task[None] | None = None
        guard(process.pid)

    @classmethod
    async def spawn(cls, command: Sequence[str], directory: Path, env: Mapping[str, str] = {}) -> Self:
        """`env` is added to the user's environment."""
        try:
            process = await asyncio.create_subprocess_exec(
                *command,
                cwd=directory,
                env={**agent_environment(), **env},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                limit=MAX_LINE_BYTES,
                start_new_session=True,
            )
        except OSError as error:
            problem = f"{command[0]} could not be started: {error.strerror}."
            raise TurnFailed(TypedError("sdk_binary_missing", problem)) from None
        return cls(process)

    async def crash(self) -> TurnFailed:
        """What to raise when the program's output has ended too early."""
        await self.stop()
        message = f"The agent program ended with status {self.process.returncode}."
        last_words = self._stderr_tail.decode(errors="replace").strip()
        return TurnFailed(TypedError("agent_crashed", message, original_error=last_words or None))

    async def stop(self) -> None:
        self._stopping = self._stopping or asyncio.create_task(self._stop())
        await asyncio.shield(self._stopping)

    async def _stop(self) -> None:
        pid = self.process.pid
        self.stdin.close()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGTERM)
        await asyncio.wait([self._listening], timeout=reaper.GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)
        self._listening.cancel()
        # A process that has left the group may keep the pipes open, and `wait` waits for those too.
        with suppress(TimeoutError):
            await asyncio.wait_for(self.process.wait(), 1)
        release(pid)

    async def _listen(self, stderr: asyncio.StreamReader) -> None:
        while chunk := await stderr.read(64 * KIB):
            self._stderr_tail = (self._stderr_tail + chunk)[-_STDERR_TAIL_BYTES:]
        await self.process.wait()


def guard(pid: int) -> None:
    """Has a process that an SDK started end with the runner. Call `release` once it has ended."""
    _tell_reaper(f"+{pid}\n")


def release(pid: int) -> None:
    _tell_reaper(f"-{pid}\n")


def _tell_reaper(line: str) -> None:
    pipe = _reaper().stdin
    assert pipe
    pipe.write(line.encode())


@cache
def _reaper() -> subprocess.Popen[bytes]:
    command = [sys.executable, "-I", "-S", reaper.__file__]
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0, env={}, start_new_session=True
    )
