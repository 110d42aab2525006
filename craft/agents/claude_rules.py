"""Settings to lay over the user's, for any program that has Claude Code inside."""

import re

from craft.agents.environment import protected_folders
from events_app.types.base import JsonObject


def denied_paths() -> list[str]:
    """Deny rules for the data folder. They also catch a shell command that names it outright."""
    folders = [re.sub(r"[\\*?\[\]()]", r"\\\g<0>", folder.as_posix()) for folder in protected_folders()]
    # The runner's token is still in the environment that the kernel recorded at its start.
    patterns = [*(f"{folder}/**" for folder in folders), "/proc/**/environ"]
    return [f"{tool}(/{pattern})" for tool in ("Read", "Edit") for pattern in patterns]


def overriding_settings() -> JsonObject:
    # In auto mode, which planning would use too, a model answers in the user's place.
    return {"permissions": {"deny": denied_paths(), "disableAutoMode": "disable"}}
