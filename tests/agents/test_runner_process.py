"""`craft agent` as a process, when it or its server is stopped or killed."""

import asyncio
import subprocess
import sys

import pytest

from craft.client import Client
from tests.agents.harness import PATIENCE_SECONDS, Conversation, eventually, having, outline, said
from tests.client.support import demo_runner, environment, read_until, running
from tests.support.programs import craft_command

# The demo, with a real program that ignores SIGTERM and has a child of its own.
WITH_A_PROGRAM = """
from craft.agents.demo import DemoAgent
from craft.agents.processes import Child
from craft.cli import main

async def start(self):
    script = "trap '' TERM; env > env; sleep 600 & echo $! > child; echo $$ > parent; echo; wait"
    self.child = await Child.spawn(["sh", "-c", script], self.seat.directory)
    await self.child.stdout.readline()

DemoAgent.start, DemoAgent.close = start, lambda self: self.child.stop()
raise SystemExit(main())
"""


@pytest.fixture
def own_server(make_server, server):
    return make_server(beside=server).start()


def numbers(last):
    return " ".join(map(str, range(1, last + 1)))


@pytest.mark.both_databases
async def test_a_server_killed_in_mid_answer_loses_and_doubles_nothing(own_server, tmp_path):
    user = own_server.user()
    session = Conversation(user, None, connection="demo")
    prompts = ["count 150", "count 1", "count 2", "count 3"]
    async with (
        Client(own_server.url, user.token) as client,
        client.subscribe(session.id, after_seq=0) as events,
    ):
        with demo_runner(environment(own_server, user, tmp_path), pace=0.3):
            for prompt in prompts:
                await client.send(session.id, prompt)
            seen = await read_until(events, "text_delta", 3)
            own_server.kill()
            await asyncio.to_thread(own_server.start)
            seen += await read_until(events, "complete", 4)

    assert [event.seq for event in seen if event.seq] == list(range(1, seen[-1].seq + 1))
    assert [event.payload.reason for event in seen if event.type == "complete"] == ["completed"] * 4
    deltas = [event.payload for event in seen if event.type == "text_delta"]
    assert numbers(150).startswith("".join(d.delta for d in deltas if d.message_id == deltas[0].message_id))
    assert [message["content"] for message in session.finished()] == [
        text for prompt in prompts for text in (prompt, numbers(int(prompt.split()[1])))
    ]


def test_the_runner_of_a_killed_server_finishes_its_turn_beside_its_successor(own_server, tmp_path):
    user = own_server.user()
    env = environment(own_server, user, tmp_path)
    session = Conversation(user, None, connection="demo")
    with demo_runner(env, "--watch-stdin", stdin=subprocess.PIPE) as old:
        session.send("approval")
        session.send("count 3")
        session.request()
        own_server.kill()
        old.stdin.close()
        with demo_runner(env, "--watch-stdin", stdin=subprocess.PIPE) as new:
            own_server.start()
            session.answer(allowed=True)
            assert old.wait(PATIENCE_SECONDS) == 0
            assert said(session.finished()) == ["The edit was allowed.", "1 2 3"]
            assert new.poll() is None


def test_a_killed_runner_leaves_no_process_no_open_tool_and_loses_no_message(make_server, server, tmp_path):
    own_server = make_server(beside=server, CRAFT_LEASE_SECONDS="3").start()
    user = own_server.user()
    env = environment(own_server, user, tmp_path)
    session = Conversation(user, tmp_path, connection="demo")
    with running(
        [sys.executable, "-c", WITH_A_PROGRAM, "agent", "--backend", "demo", "--pace", "0"], env
    ) as runner:
        session.send("approvals")
        session.send("count 3")
        session.until(lambda now: len(now["requests"]) == 3)
        runner.kill()
    with demo_runner(env):
        messages = session.finished()

    assert [card["toolStatus"] for card in having("tool", messages)] == ["error"] * 5
    assert outline(messages)[-3:] == ["error: runner_lost", "user: count 3", "assistant: 1 2 3"]
    assert session.snapshot()["requests"] == []
    session.process_ends("parent")
    session.process_ends("child")


def test_a_stopped_runner_ends_its_turns_tasks_and_programs(server, user, tmp_path):
    env = environment(server, user, tmp_path) | {"DATABASE_URL": "sqlite://", "AGENTS_OWN_KEY": "kept"}
    session = Conversation(user, tmp_path, connection="demo")
    with running([sys.executable, "-c", WITH_A_PROGRAM, "agent", "--backend", "demo"], env) as runner:
        for prompt in ("shell", "count 5000", "hello"):
            session.send(prompt)
        session.streaming("1 2")
    now = session.snapshot()

    assert runner.returncode == 0
    assert [event["payload"]["reason"] for event in session.log("complete")] == ["completed", "interrupted"]
    assert (now["messages"][-1]["isInterrupted"], said(now["queue"], "user")) == (True, ["hello"])
    assert having("tool", now["messages"])[0]["toolStatus"] == "error"
    session.process_ends("parent")
    session.process_ends("child")
    inherited = {line.partition("=")[0] for line in (tmp_path / "env").read_text().splitlines()}
    assert inherited & {"AGENTS_OWN_KEY", "CRAFT_TOKEN", "CRAFT_URL", "DATABASE_URL"} == {"AGENTS_OWN_KEY"}


def test_installed_offers_what_can_run_and_explains_the_rest(server, user, tmp_path):
    env = environment(server, user, tmp_path) | {"PATH": str(tmp_path)}
    command = [*craft_command(), "agent", "--backend", "installed", "--watch-stdin"]
    with running(command, env, stdin=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as runner:
        eventually(
            lambda: "demo" in [c["slug"] for c in user.http.get("/api/connections/").json()["results"]]
        )
        _, printed = runner.communicate(timeout=PATIENCE_SECONDS)

    assert runner.returncode == 0
    assert all(line.startswith("craft agent: ") for line in printed.splitlines())
    assert all(f"{name} is not offered. " in printed for name in ("pi", "acp", "chat"))


@pytest.mark.parametrize(("token", "advice"), [("", "Set CRAFT_TOKEN"), ("wrong", "refused the token")])
def test_a_bad_token_is_one_line(server, user, tmp_path, token, advice):
    env = environment(server, user, tmp_path) | {"CRAFT_TOKEN": token}
    with demo_runner(env, stderr=subprocess.PIPE, text=True) as runner:
        [line] = runner.communicate(timeout=PATIENCE_SECONDS)[1].splitlines()
    assert (runner.returncode, advice in line) == (1, True)
