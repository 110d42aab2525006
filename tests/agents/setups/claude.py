from tests.agents.setups import Launch, Setup, claude_environment


def prepare(model_url, home):
    return Launch(["--backend", "claude"], claude_environment(model_url))


SETUPS = [Setup("claude", prepare)]
