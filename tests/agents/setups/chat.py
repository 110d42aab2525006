from tests.agents.setups import MADE_UP_KEY, Launch, Setup


def prepare_anthropic(model_url, home):
    arguments = ["--backend", "chat", "--api", "anthropic", "--base-url", model_url]
    return Launch(arguments, {"ANTHROPIC_API_KEY": MADE_UP_KEY})


def prepare_openai(model_url, home):
    return Launch(["--backend", "chat", "--base-url", f"{model_url}/v1", "--model", "scripted"])


SETUPS = [
    Setup("chat-anthropic", prepare_anthropic, has_tools=False),
    Setup("chat-openai", prepare_openai, has_tools=False),
]
