"""Each feature through each interface, on a small and a large input.

python -m tests.benchmarks.bench_interfaces [--database postgres]
"""

import argparse
import asyncio
import itertools
import subprocess
import tempfile
from base64 import b64encode
from contextlib import ExitStack
from functools import partial

from craft.client import Client
from tests.benchmarks.contenders.craft import DATABASES
from tests.benchmarks.report import figure, median_milliseconds, table
from tests.benchmarks.samples import prose
from tests.support.programs import craft_command

TIMES = 7
TOOLS_PER_TURN = 8


class Input:
    """A session of tool-heavy turns, and a text. The large text is Chinese, with quotes and line feeds."""

    def __init__(self, user, turns, text):
        self.text, self.session, self.scratch = text, user.new_session(), user.new_session()
        for _ in range(turns):
            self.session.start_turn(prose(200))
            calls = [event for _ in range(TOOLS_PER_TURN) for event in tool_call(prose(1_000))]
            self.session.publish(*calls, {"type": "text_complete", "text": prose(800)}, {"type": "complete"})
        self.head = self.session.current()["headSeq"]
        self.last_message = self.session.snapshot()["messages"][-1]["id"]
        self.scratch.start_turn()
        self.indexes = itertools.count(0, 2)

    def publication(self):
        return {"generation": 1, "index": next(self.indexes), "events": tool_call(self.text)}


def tool_call(output, _ids=itertools.count()):  # noqa: B008
    call = {"toolName": "Bash", "toolUseId": f"call{next(_ids)}"}
    return [
        {"type": "tool_start", "input": {"command": "make"}, **call},
        {"type": "tool_result", "result": output, "isError": False, **call},
    ]


def over_http(user):
    def get(path):
        return lambda given: user.http.get(path.format(given.session.path)).raise_for_status()

    def stream(given):
        with user.http.stream("GET", f"{given.session.path}stream/?afterSeq=0") as response:
            next(line for line in response.iter_lines() if line.startswith(f"id: {given.head}:"))

    def attach(given):
        file = {"name": "a.txt", "mimeType": "text/plain", "base64": b64encode(given.text.encode()).decode()}
        given.scratch.send("See this", attachments=[file])

    def branch(given):
        user.new_session(branchFromSessionId=given.session.id, branchFromMessageId=given.last_message)

    return {
        "Create a session": lambda given: user.new_session(),
        "Send the text": lambda given: given.scratch.send(given.text),
        "Send it as an attachment": attach,
        "Publish it as a tool's result": lambda given: user.post(
            f"{given.scratch.path}agent-events/", given.publication()
        ),
        "Rename": lambda given: given.session.command("rename", name=prose(30)),
        "Snapshot": get("{}snapshot/"),
        "All messages": lambda given: given.session.messages,
        "All events": lambda given: given.session.log,
        "All events, as a stream": stream,
        "Export as events": get("{}export/"),
        "Export as Markdown": get("{}export/?format=markdown"),
        "Search": get("/api/search/?q=make"),
        "Branch at the last message": branch,
    }


def over_socket(call):
    def subscribe(given, **params):
        call("sessionSubscribe", sessionId=given.session.id, **params)
        call.read_until(f'"seq":{given.head},')

    return {
        "Send the text": lambda given: call("sessionSend", sessionId=given.scratch.id, text=given.text),
        "Publish it as a tool's result": lambda given: call(
            "agentPublish", sessionId=given.scratch.id, **given.publication()
        ),
        "Snapshot": partial(subscribe, includeSnapshot=True),
        "All events": partial(subscribe, afterSeq=0),
        "All events, in batches": partial(subscribe, afterSeq=0, batch=True),
        "Session list": lambda given: call("workspaceSubscribe"),
    }


def through_client(run, client):
    async def replay(given):
        async with client.subscribe(given.session.id, after_seq=0) as events:
            async for event in events:
                if event.seq == given.head:
                    break

    async def echo(given):
        session = await client.create_session(connection="echo")
        async with client.subscribe(session.id) as events:
            await client.send(session.id, given.text)
            async for event in events:
                if event.type == "complete":
                    break

    return {
        "Send the text": lambda given: run(client.send(given.scratch.id, given.text)),
        "All events": lambda given: run(replay(given)),
        "A new session and a turn that echoes the text": lambda given: run(echo(given)),
    }


def as_commands(craft):
    environment = craft.server.environment | {"CRAFT_URL": craft.server.url, "CRAFT_TOKEN": craft.user.token}

    def command(*words):
        return lambda given: subprocess.run(
            [*craft_command(), *(word.format(given.session.id) for word in words)],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            check=True,
        )

    return {
        "`craft --help`": command("--help"),
        "`craft agent --help`": command("agent", "--help"),
        "`craft send --help`": command("send", "--help"),
        "`craft token`": command("token", craft.user.name),
        "`craft export`": command("export", "{}"),
        "`craft verify`": command("verify", "{}"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database", choices=DATABASES, default="sqlite")
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        craft = stack.enter_context(DATABASES[parser.parse_args().database](folder))
        user = craft.user
        inputs = [Input(user, 1, prose(100)), Input(user, 1_000, '请修复 "redis" 连接超时\n' * 32_000)]

        def rows(interface, actions):
            for name, action in actions.items():
                for given in inputs:
                    given.head = given.session.current()["headSeq"]
                times = [median_milliseconds(partial(action, given), TIMES) for given in inputs]
                yield [interface, name, *map(figure, times)]

        def all_rows():
            with craft.plain_socket() as call:
                yield from rows("WebSocket", over_socket(call))
            with asyncio.Runner() as runner:
                client = Client(craft.server.url, user.token)
                runner.get_loop().create_task(client.serve("echo", lambda turn: turn.say(turn.prompt)))
                yield from rows("Python client", through_client(runner.run, client))
                runner.run(client.__aexit__(None, None, None))
            yield from rows("Command", as_commands(craft))
            yield from rows("HTTP", over_http(user))

        table(["Interface", "Work", "10 messages, 100 bytes: ms", "10,000 messages, 1 MB: ms"], all_rows())


if __name__ == "__main__":
    main()
