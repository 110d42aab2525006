"""A model on loopback that says what a test tells it to, in the Anthropic and the OpenAI dialect.

    prompt = model.script([Say("Looking."), Call("bash", command="ls")], [Say("Two files.")])

Each list is one response. `script` returns a tag; the newest tag in a request picks the script, and the
number of responses since that tag picks the step.
"""

from tests.agents.scripted_model.server import TITLE, UNSCRIPTED, ScriptedModel
from tests.agents.scripted_model.steps import Call, Fail, Gate, Say, Stumble, Think

__all__ = ["TITLE", "UNSCRIPTED", "Call", "Fail", "Gate", "Say", "ScriptedModel", "Stumble", "Think"]
