import pytest

from sessions_app.models import UsageRecord
from tests.rules.words import COMPLETE, event, spent, summary, unchanged
from tests.support.stored import OWNER

pytestmark = pytest.mark.both_databases


def test_output_and_cost_add_up_and_the_rest_is_the_latest(turn):
    turn.publish(spent(100, 10, costUsd=0.1, contextWindow=1000))
    turn.start_turn()
    turn.publish(spent(300, 20, costUsd=0.2))
    assert summary(turn)["tokenUsage"] == {
        "inputTokens": 300,
        "outputTokens": 30,
        "totalTokens": 330,
        "contextTokens": 300,
        "costUsd": 0.3,
        "contextWindow": 1000,
    }


def test_a_reported_context_outranks_the_turns_summed_input(turn):
    turn.publish(event("usage_update", usage={"inputTokens": 40}), spent(100, 10))
    assert summary(turn)["tokenUsage"]["contextTokens"] == 40


def test_a_stopped_turn_is_billed_once(session):
    session.command("setModel", model="small")
    session.start_turn()
    session.command("interrupt")
    session.publish(spent(100, 10), spent(100, 10))
    assert summary(session)["tokenUsage"]["outputTokens"] == 10
    billed = UsageRecord.objects.filter(session_id=session.id).values_list("user", "model", "output_tokens")
    assert list(billed) == [(OWNER, "small", 10)]


def test_a_turn_is_billed_to_the_model_that_ran_it(session):
    session.command("setModel", model="small")
    session.start_turn()
    session.command("setModel", model="large")
    session.publish(spent(1, 1))
    session.start_turn()
    session.publish(spent(1, 1) | {"model": "fallback"})
    billed = UsageRecord.objects.filter(session_id=session.id).order_by("timestamp")
    assert [record.model for record in billed] == ["small", "fallback"]


def test_a_turn_without_usage_keeps_the_totals(turn):
    turn.publish(spent(100, 10, cacheReadTokens=80))
    before = summary(turn)["tokenUsage"]
    turn.start_turn()
    turn.publish(COMPLETE)
    assert summary(turn)["tokenUsage"] == before


def test_the_context_may_shrink_and_keeps_its_window(turn):
    turn.publish(event("usage_update", usage={"inputTokens": 900, "contextWindow": 1000}))
    turn.publish(event("usage_update", usage={"inputTokens": 50}))
    assert summary(turn)["tokenUsage"].items() >= {"contextTokens": 50, "contextWindow": 1000}.items()
    with unchanged(turn):
        turn.publish(event("usage_update", usage={"inputTokens": 50}))


def test_the_largest_counts_can_be_stored_turn_after_turn(session):
    for _ in range(2):
        session.start_turn()
        session.publish(spent(2**53 - 1, 2**53 - 1, costUsd=1e9))
    assert summary(session)["tokenUsage"]["outputTokens"] == 2**54 - 2
