"""SQLite has one writer at a time, and must not let anyone notice."""

import asyncio
import json
from contextlib import AsyncExitStack, suppress
from pathlib import Path

from tests.support.streams import infos, seqs

WRITERS, VIEWERS, IMPORTED_MESSAGES = 10, 200, 2_000


def open_connections(server):
    """Each connection to SQLite opens the write-ahead log once."""
    count = 0
    for descriptor in Path(f"/proc/{server.process.pid}/fd").iterdir():
        with suppress(FileNotFoundError):
            count += descriptor.readlink().name == "craft.sqlite3-wal"
    return count


async def test_ten_writers_200_viewers_and_an_import(own_server, tmp_path):
    user = own_server.user()
    sessions = [user.new_session() for _ in range(WRITERS)]
    transcript = tmp_path / "long.json"
    roles = ["user", "assistant"] * (IMPORTED_MESSAGES // 2)
    transcript.write_text(
        json.dumps([{"role": role, "content": f"Text {n}"} for n, role in enumerate(roles)])
    )
    peak = 0

    async def view(session):
        socket = await sockets.enter_async_context(user.socket())
        await socket.call("sessionSubscribe", sessionId=session.id, afterSeq=0)
        await socket.call("sessionViewing", sessionId=session.id)
        return socket

    async def write(session):
        nonlocal peak
        await asyncio.to_thread(session.start_turn, "Go")
        while not importing.done():
            await asyncio.to_thread(session.publish, *infos(2))
            peak = max(peak, open_connections(own_server))
            await asyncio.sleep(0.2)

    async with AsyncExitStack() as sockets:
        viewers = await asyncio.gather(*(view(sessions[number % WRITERS]) for number in range(VIEWERS)))
        importing = asyncio.create_task(
            asyncio.to_thread(own_server.craft, "import", transcript, "--user", user.name)
        )
        await asyncio.gather(importing, *map(write, sessions))
        for number, log in enumerate(session.log for session in sessions):
            assert seqs(log) == list(range(1, len(log) + 1))
            for viewer in viewers[number::WRITERS]:
                await viewer.reach(len(log))
                assert viewer.logged == log

    [imported] = {one["id"] for one in user.get_all("/api/sessions/")} - {one.id for one in sessions}
    assert len(user.session(imported).messages) == IMPORTED_MESSAGES
    assert 0 < peak <= 30
    assert '"level"' not in own_server.log  # Not a warning, such as of a locked database.
