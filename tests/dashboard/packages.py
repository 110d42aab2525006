import fcntl
from functools import cache

from sessions_app.dashboard import toolchain


@cache
def node_modules():
    """Installing empties the folder first, so test processes take turns and all ask for the same."""
    with (toolchain.ROOT / "package-lock.json").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        toolchain.prepare(dev=True)
    return toolchain.MODULES
