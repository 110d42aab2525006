"""What is particular to plain models: the history, each API's parameters, and compaction."""

import argparse
import os
import socket
from unittest.mock import patch

import msgspec
import pytest

from craft.agents.backend import Unavailable
from craft.agents.chat import BACKEND
from craft.agents.chat.anthropic_api import AnthropicApi
from craft.agents.chat.api import Entry, Request, Stop
from craft.agents.chat.history import remembered
from craft.agents.chat.openai_api import OpenAiApi
from craft.agents.prompts import Prompt
from craft.client import TurnFailed
from events_app.types.messages import Message
from tests.agents.harness import Runner, having, outline, said
from tests.agents.scripted_model import Fail, Say
from tests.agents.setups import MADE_UP_KEY, chat
from tests.support.memory import MemorySession
from tests.support.programs import cleared_environment

END = {"type": "complete"}


@pytest.fixture(scope="module")
def runner(server, model, tmp_path_factory):
    with Runner(chat.SETUPS[1], server, model, tmp_path_factory.mktemp("chat")) as runner:
        yield runner


@pytest.fixture
def no_settings(tmp_path):
    with patch.dict(os.environ, cleared_environment(tmp_path), clear=True):
        yield


def text(content):
    return {"type": "text_complete", "text": content}


def told(session):
    return [message.content for message in remembered(msgspec.convert(session.messages, list[Message]))]


def test_the_model_is_not_told_of_thinking_or_retried_attempts():
    session = MemorySession()
    session.start_turn("Hello")
    session.publish({"type": "thinking_complete", "text": "Hm."}, text("Noted."), END)
    session.start_turn("Again")
    session.publish({"type": "text_delta", "text": "Half"}, {"type": "error", "message": "Broke."}, END)
    session.command("retry")
    session.start_turn()

    assert told(session) == ["Hello", "Noted.", "Again"]


def test_an_interrupted_summary_replaces_nothing():
    session = MemorySession()
    session.start_turn("Hello")
    session.publish(text("Hi."), END)
    session.command("compact")
    session.start_turn()
    session.publish({"type": "text_delta", "text": "We said"})
    session.command("interrupt")

    assert told(session) == ["Hello", "Hi."]


def test_a_redacted_prompt_is_not_sent_again(runner, model):
    session = runner.session()
    secret, _ = session.ask(f"hush {model.script('Noted.')}")
    session.command("redactMessage", messageId=secret["id"])
    prompt = model.script("Go on.")
    session.ask(prompt)

    assert [each["role"] for each in model.requests_for(prompt)[0]["messages"]] == [
        "user",
        "assistant",
        "user",
    ]
    assert "hush" not in model.heard(prompt)


def test_compaction_leaves_out_what_does_not_fit_and_the_summary_replaces_the_history(runner, model):
    session = runner.session()
    session.ask(model.script("The word is heron."))
    # The request for a summary has no tag of its own, so it gets this script's next response.
    session.ask(model.script("Noted.", [Fail(400, "prompt is too long", times=1), Say("We spoke of birds.")]))
    session.command("compact")
    notice = session.finished()[-1]
    prompt = model.script("Go on.")
    session.ask(prompt)

    assert (notice["statusType"], "left out" in notice["content"]) == ("compaction_complete", True)
    [only] = model.requests_for(prompt)[0]["messages"]
    assert only["content"].endswith(f"We spoke of birds.\n\n{prompt}")


def test_a_response_that_keeps_breaking_off_ends_as_an_error_with_one_partial_text(runner, model):
    prompt = model.script([Say("Half an ", Fail())])
    messages = runner.session().ask(prompt)

    assert sorted(outline(messages)[1:]) == [
        "assistant: Half an (isInterrupted)",
        "error: service_unavailable",
    ]
    assert len(model.requests_for(prompt)) == 3


def test_the_user_is_told_of_an_attachment_that_the_model_cannot_read(runner, model):
    archive = {"name": "all.zip", "mimeType": "application/zip", "base64": "UEsFBg=="}
    messages = runner.session().ask(model.script("I see no file."), attachments=[archive])

    assert said(messages, "info") == ["The model cannot read all.zip."]
    assert len(having("assistant", messages)) == 1


@pytest.mark.parametrize(
    ("api", "name", "level", "sent"),
    [
        (AnthropicApi, "claude-sonnet-5-6", "high", {"output_config": {"effort": "high"}}),
        (AnthropicApi, "claude-haiku-4-5", "low", {"thinking": {"type": "enabled", "budget_tokens": 3200}}),
        (AnthropicApi, "claude-sonnet-5-6", "off", {"thinking": {"type": "disabled"}}),
        (OpenAiApi, "any", "off", {"reasoning_effort": "none"}),
        (OpenAiApi, "any", None, {"reasoning_effort": None}),
    ],
)
async def test_a_thinking_level_is_put_in_each_apis_words(model, no_settings, api, name, level, sent):
    prompt = model.script("Yes.")
    client = api(model.url if api is AnthropicApi else f"{model.url}/v1", MADE_UP_KEY)
    request = Request(name, [Entry("user", Prompt(prompt))], thinking_level=level)

    assert Stop("done") in [piece async for piece in client.stream(request)]
    assert {key: model.requests_for(prompt)[0].get(key) for key in sent} == sent


async def test_a_server_that_is_down_is_a_network_error(no_settings):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        client = OpenAiApi(f"http://127.0.0.1:{not_listening.getsockname()[1]}/v1", MADE_UP_KEY)
        with pytest.raises(TurnFailed) as failure:
            await anext(client.stream(Request("any", [Entry("user", Prompt("Hello"))])))

    assert failure.value.error.code == "network_error"


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [
        ([], "Set ANTHROPIC_API_KEY or OPENAI_API_KEY"),
        (["--api", "anthropic"], "Set ANTHROPIC_API_KEY,"),
        (["--base-url", "http://127.0.0.1/v1"], "--model"),
        (["--base-url", "localhost:11434", "--model", "any"], "http://"),
    ],
)
def test_a_missing_setting_is_named(no_settings, arguments, advice):
    parser = argparse.ArgumentParser()
    BACKEND.add_arguments(parser)

    with pytest.raises(Unavailable, match=advice):
        BACKEND(parser.parse_args(arguments))
