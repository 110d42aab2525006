"""Daphne, with backpressure in both directions, a limit on request bodies, light sockets and a graceful stop.

This is the only package that touches the internals of Daphne and Twisted. It stays on asyncio's own loop:
uvloop does not tell a reader such as Twisted's that its connection was reset.
"""

import daphne.server  # noqa: F401 (it installs the reactor that the modules here must find)
