import json

from tests.agents.setups import MADE_UP_KEY, Launch, Setup
from tests.agents.setups.node import path_with

MODELS = [{"id": name, "reasoning": True, "input": ["text", "image"]} for name in ("first", "second")]
SETTINGS = {"retry": {"maxRetries": 1, "baseDelayMs": 10}, "compaction": {"keepRecentTokens": 1}}


def prepare(model_url, home):
    provider = {"baseUrl": model_url, "api": "anthropic-messages", "apiKey": MADE_UP_KEY, "models": MODELS}
    folder = home / ".pi" / "agent"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
    (folder / "settings.json").write_text(json.dumps(SETTINGS))
    environment = {"PATH": path_with("pi"), "PI_OFFLINE": "1", "PI_SKIP_VERSION_CHECK": "1"}
    return Launch(["--backend", "pi", "--model", "scripted/first"], environment)


SETUPS = [Setup("pi", prepare)]
