"""Lets an Agent Client Protocol editor list, open and continue this server's sessions, over stdio."""

from argparse import ArgumentParser, Namespace
from functools import partial

from craft.agents.backend import needing_extra
from craft.client import Client
from craft.terminal.program import run_client


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--connection", metavar="SLUG", help="the agent of new sessions (default: one that is online)")
    add("--dir", metavar="DIR", help="their folder on the agent's machine (default: the editor's)")


def run(args: Namespace) -> int:
    return run_client(partial(_main, args))


async def _main(args: Namespace, client: Client) -> int:
    with needing_extra("acp"):
        from craft.editor.bridge import Bridge
    await Bridge(client, args.connection, args.dir).serve()
    return 0
