"""What an agent goes on reporting of a call that was redacted while it ran."""

import pytest

from events_app.types.limits import INLINE_VALUE_BYTES
from events_app.types.messages import REDACTED
from sessions_app.models import Blob
from tests.rules.words import ask, event, open_requests, outline, result, start, task_end

pytestmark = pytest.mark.both_databases

SECRET = "hunter2"
LARGE = SECRET * INLINE_VALUE_BYTES


@pytest.fixture
def redacted(turn):
    turn.publish(start("a", {"command": SECRET}))
    turn.command("redactMessage", messageId=turn.messages[0]["id"])
    seen = len(turn.events)
    yield turn
    assert SECRET not in str([turn.events[seen:], turn.log, turn.snapshot()])
    assert not Blob.objects.filter(session_id=turn.id).exists()


@pytest.mark.parametrize("stopped", [False, True], ids=["in time", "after a stop"])
def test_its_result_is_redacted_too(redacted, stopped):
    meta = {"displayName": SECRET}
    redacted.publish(start("a", {"command": LARGE}, intent=SECRET, toolDisplayMeta=meta, **meta))
    redacted.publish(event("tool_progress", toolUseId="a", output=SECRET))
    if stopped:
        redacted.command("interrupt")
    redacted.publish(result("a", LARGE, input={"command": LARGE}))
    assert outline(redacted)[0] == f"a completed: {REDACTED}"


@pytest.mark.parametrize(
    "launch",
    [event("task_backgrounded", taskId="task"), event("shell_backgrounded", shellId="task", command=SECRET)],
    ids=["task", "shell"],
)
def test_so_is_all_of_it_in_the_background(redacted, launch):
    redacted.publish(
        launch | {"toolUseId": "a", "intent": SECRET}, task_end(summary=LARGE, outputFile=SECRET)
    )
    assert outline(redacted) == [f"a completed: {REDACTED}"]


def test_a_request_to_run_it_is_cancelled(redacted):
    redacted.publish(ask("p", "a", command=SECRET, input={"command": LARGE}, description=SECRET))
    assert (open_requests(redacted), redacted.log[-1]["payload"]["outcome"]) == ([], "cancelled")


def test_only_another_response_makes_its_id_a_new_call(redacted):
    redacted.publish(start("a", response="r1"), result("a", SECRET), start("a", {"command": SECRET}))
    redacted.publish(start("a", response="r2"), result("a", "files"))
    assert outline(redacted) == [f"a completed: {REDACTED}", "a completed: files"]
