import re
import subprocess
import sys
from pathlib import Path

from tests.agents.harness import PATIENCE_SECONDS, Conversation, outline
from tests.client.support import environment, running

PAGE = Path(__file__).parents[2] / "docs" / "client.md"
SHOUT, CAREFUL, FOLLOW = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)


def test_the_first_agent_answers_the_follower(server, user, tmp_path):
    env = environment(server, user, tmp_path)
    with running([sys.executable, "-c", SHOUT], env):
        printed = subprocess.check_output([sys.executable, "-c", FOLLOW], env=env, timeout=PATIENCE_SECONDS)
    assert printed == b"HELLO\n"


def test_the_second_agent_asks_first(server, user, tmp_path):
    with running([sys.executable, "-c", CAREFUL], environment(server, user, tmp_path)):
        session = Conversation(user, tmp_path, connection="careful")
        session.send("Ship it")
        session.answer(allowed=True)
        assert outline(session.finished()) == [
            "user: Ship it",
            "tool: Deploy completed",
            "assistant: It is live.",
        ]
