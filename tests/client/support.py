"""A network that can be made to fail, and waiting in an event loop."""

import asyncio
import inspect
import subprocess
from contextlib import asynccontextmanager, contextmanager, suppress
from urllib.parse import urlsplit

from tests.agents.harness import PATIENCE_SECONDS
from tests.support.programs import cleared_environment, craft_command


class Relay:
    """Passes TCP on to a server. What the server says can be made to vanish."""

    def __init__(self, url):
        self._target = urlsplit(url)
        self._links = []
        self._muted = set()
        self._mute_after = None
        self.swallowed = b""

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *exception):
        self._server.close()
        self.cut()

    def mute(self):
        """The open connections stay open, but their clients hear no more."""
        self._muted.update(self._links)

    def lose_reply_with(self, text):
        """Mutes the first connection on which the server is about to say this."""
        self._mute_after = text.encode()

    def cut(self):
        for link in self._links:
            link.transport.abort()

    async def _serve(self, reader, writer):
        self._links.append(writer)
        with suppress(OSError):
            far_reader, far_writer = await asyncio.open_connection(self._target.hostname, self._target.port)
            await asyncio.gather(self._pipe(reader, far_writer), self._pipe(far_reader, writer))
        writer.close()

    async def _pipe(self, reader, writer):
        with suppress(OSError):
            while data := await reader.read(1 << 16):
                if writer in self._links and self._mute_after and self._mute_after in data:
                    self._mute_after = None
                    self._muted.add(writer)
                if writer in self._muted:
                    self.swallowed += data
                else:
                    writer.write(data)
                    await writer.drain()
        writer.close()


async def until(find):
    async with asyncio.timeout(PATIENCE_SECONDS):
        while True:
            found = find()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.02)


async def read_until(subscription, kind, times=1):
    """The items up to and including that event."""
    items = []
    async with asyncio.timeout(PATIENCE_SECONDS):
        async for item in subscription:
            items.append(item)
            times -= getattr(item, "type", None) == kind
            if not times:
                break
    return items


async def transcript(client, session_id):
    return [(message.role, message.content) async for message in client.messages(session_id)]


@asynccontextmanager
async def in_background(job):
    task = asyncio.create_task(job)
    try:
        yield task
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def environment(server, user, home):
    return cleared_environment(home, CRAFT_URL=server.url, CRAFT_TOKEN=user.token)


@contextmanager
def running(command, env, **options):
    with subprocess.Popen(command, env=env, cwd=env["HOME"], **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.wait(PATIENCE_SECONDS)


def demo_runner(env, *arguments, pace=0, **options):
    return running(
        [*craft_command(), "agent", "--backend", "demo", "--pace", str(pace), *arguments], env, **options
    )
