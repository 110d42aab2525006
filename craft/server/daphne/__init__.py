"""Daphne, with backpressure in both directions, a limit on request bodies, light sockets and a graceful stop.

This is the only package that touches the internals of Daphne and Twisted.
"""

import asyncio

import uvloop

# Importing Daphne makes the event loop, and installs the reactor that the modules here must find.
asyncio.set_event_loop_policy(uvloop.EventLoopPolicy())

import daphne.server  # noqa: E402, F401
