"""Runs a client command, and turns what can go wrong into one line."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable

from craft.client import BadSetting, Client, Refusal, Unreachable
from craft.terminal.text import one_line

INTERRUPTED = 130


class Problem(Exception):
    """Something that the user can put right. The message says what."""


def run_client(main: Callable[[Client], Awaitable[int]]) -> int:
    async def run() -> int:
        async with Client() as client:
            return await main(client)

    try:
        return asyncio.run(run())
    except (BadSetting, Problem, Refusal, Unreachable) as error:
        print(f"craft: {one_line(str(error))}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader has enough, as `head` does. Python would complain when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
