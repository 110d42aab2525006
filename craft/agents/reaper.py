"""A program that ends the runner's children when the runner is gone, however it went.

It reads `+PID` and `-PID` lines until its input closes, which the kernel sees to even after a SIGKILL.
"""

import os
import signal
import sys
import time
from contextlib import suppress

GRACE_SECONDS = 3


def signal_family(pid: int, number: int) -> bool:
    """Signals the group that the process leads, or else the process. Says whether there was one."""
    for kill in (os.killpg, os.kill):
        with suppress(ProcessLookupError, PermissionError):
            kill(pid, number)
            return True
    return False


def main() -> None:
    children: set[int] = set()
    for line in sys.stdin:
        (children.add if line[0] == "+" else children.discard)(int(line[1:]))
    deadline = time.monotonic() + GRACE_SECONDS
    children = {pid for pid in children if signal_family(pid, signal.SIGTERM)}
    while children and time.monotonic() < deadline:
        time.sleep(0.05)
        children = {pid for pid in children if signal_family(pid, 0)}
    for pid in children:
        signal_family(pid, signal.SIGKILL)


if __name__ == "__main__":
    main()
