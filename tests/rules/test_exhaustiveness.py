"""A new event or command cannot be forgotten."""

import re
import shutil
import subprocess
import sys
from typing import get_args

import pytest

from events_app.types import agent_events, commands, session_events
from tests.support.programs import ROOT

# The union that gets a new member, and the rule that then lacks a case.
FORGOTTEN = [
    ("agent_events", "AgentEvent", "publishing"),
    ("session_events", "LoggedEvent", "fold"),
    ("session_events", "MetadataEvent", "fold_metadata"),
]


@pytest.mark.parametrize(
    ("module", "union"),
    [(agent_events, "AgentEvent"), (session_events, "SessionEvent"), (commands, "Command")],
)
def test_every_type_is_in_its_union(module, union):
    own = [kind for kind in vars(module).values() if getattr(kind, "__module__", None) == module.__name__]
    configs = {kind: getattr(kind, "__struct_config__", None) for kind in own}
    # A base class has its own name for a tag.
    tagged = {kind for kind, config in configs.items() if config and config.tag not in (None, kind.__name__)}
    assert tagged == set(get_args(getattr(module, union)))


def test_mypy_fails_on_a_new_type_that_no_rule_handles(tmp_path):
    for package in ("events_app/types", "sessions_app/rules"):
        shutil.copytree(ROOT / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
        (tmp_path / package).with_name("__init__.py").touch()
    for module, union, _ in FORGOTTEN:
        path = tmp_path / "events_app" / "types" / f"{module}.py"
        new = (
            f'class New{union}(Tagged, tag="new_{union}", frozen=True): ...\n\n{union} = (\n    New{union} |'
        )
        path.write_text(path.read_text().replace(f"\n{union} = (", f"\n{new}"))

    command = [sys.executable, "-m", "mypy", "--strict", "--config-file=", "-p", "sessions_app.rules"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)

    errors = re.findall(r"(\w+)\.py:\d+: error: (.*)", checked.stdout)
    assert {(rule, *re.findall(r"New(\w+)", problem)[:1]) for rule, problem in errors} == {
        (rule, union) for _, union, rule in FORGOTTEN
    }, checked.stdout
    assert checked.returncode == 1
