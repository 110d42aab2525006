"""Follows a session."""

from argparse import ArgumentParser, Namespace
from functools import partial

from craft.client import Client
from craft.terminal.output import output, wants_json
from craft.terminal.program import LAST, choose_session, run_client


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("session", nargs="?", default=LAST, metavar="SESSION", help="an id or URL (default: the latest one)")
    add("-n", "--messages", type=int, default=20, metavar="N", help="earlier messages on a screen (20)")
    add("--after-seq", type=int, metavar="SEQ", help="replay the log after this event (in a pipe: 0)")
    add("--no-follow", action="store_true", help="exit at the session's present end")
    add("--json", action="store_true", help="print JSON lines, as in a pipe")


def run(args: Namespace) -> int:
    return run_client(partial(_main, args))


async def _main(args: Namespace, client: Client) -> int:
    session_id = await choose_session(client, args.session)
    as_json = wants_json(args.json)
    after_seq = (args.after_seq or 0) if as_json else args.after_seq
    async with client.subscribe(session_id, after_seq=after_seq, snapshot=after_seq is None) as subscription:
        end = subscription.head_seq if args.no_follow else None
        if end is not None and after_seq == end:
            return 0
        with output(client, session_id, as_json=as_json, history=args.messages) as show:
            async for item in subscription:
                show(item)
                if end is not None and (item.seq or 0) >= end:
                    break
    return 0
