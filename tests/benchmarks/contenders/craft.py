"""`craft serve` as it comes: signed in, with all rules, projections and search, and syncing each commit."""

import json

import psutil

from tests.benchmarks.contenders.base import Appender, Contender
from tests.benchmarks.lines import frame, websocket
from tests.benchmarks.samples import EVENT_MARKER
from tests.support.server import Server
from tests.support.stores import Postgres

RESULT = b'"result":'


def call(method, **params):
    return frame(json.dumps({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))


class Craft(Contender):
    name = "SQLite"

    def __enter__(self, **settings):
        self.server = Server(self.folder, **settings).start()
        self.user = self.server.user()
        return self

    def __exit__(self, *_):
        self.server.kill()

    @property
    def process(self):
        return self.server.process

    async def new_stream(self):
        session = self.user.new_session()
        session.start_turn("Go")
        return session

    async def appender(self, session):
        def request(index, event):
            params = f'{{"sessionId":"{session.id}","generation":1,"index":{index},"events":[{event}]}}'
            return frame(f'{{"jsonrpc":"2.0","id":{index},"method":"agentPublish","params":{params}}}')

        return Appender((await self.connect()).watch(RESULT), request)

    async def fill(self, session, events):
        session.publish(*map(json.loads, events))

    async def subscriber(self, session):
        line = await (await self.connect()).ask(call("sessionSubscribe", sessionId=session.id), RESULT)
        return line.watch(EVENT_MARKER)

    async def replay(self, session, after_seq=0):
        request = call("sessionSubscribe", sessionId=session.id, afterSeq=after_seq, batch=True)
        return await (await self.connect()).ask(request, EVENT_MARKER)

    def connect(self):
        return websocket(self.server.port, "/ws/", Authorization=f"Bearer {self.user.token}")


class CraftOnPostgres(Craft):
    name = "PostgreSQL"

    def __enter__(self):
        self.postgres = Postgres()
        return super().__enter__(DATABASE_URL=self.postgres.new_database())

    def __exit__(self, *_):
        super().__exit__()
        self.postgres.close()

    def processes(self):
        database = psutil.Process(self.postgres.process.pid)
        return [*super().processes(), database, *database.children()]
