"""Finds a backend by its name, and imports only that one."""

from importlib import import_module

from craft.agents.backend import Backend, Unavailable

NAMES = ("claude", "pi", "acp", "chat", "demo")


def backend_class(name: str) -> type[Backend]:
    try:
        found: type[Backend] = import_module(f"craft.agents.{name}").BACKEND
    except ModuleNotFoundError as error:
        raise Unavailable(
            f"The module {error.name} is missing: pip install 'craft-sessions[{name}]'"
        ) from None
    return found
