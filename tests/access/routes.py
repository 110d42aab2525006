"""Every route that the server has, from Django's own resolver."""

import re

from django.urls import URLResolver, get_resolver

METHODS = ("get", "post", "put", "patch", "delete")


def routes(patterns=None, prefix="/"):
    """Pairs of a path, with its parameters as `{name}`, and its view."""
    for entry in get_resolver().url_patterns if patterns is None else patterns:
        path = prefix + re.sub(r"\(\?P<(\w+)>[^)]*\)|<(?:\w+:)?(\w+)>", r"{\1\2}", str(entry.pattern)).strip(
            "^$"
        )
        if isinstance(entry, URLResolver):
            yield from routes(entry.url_patterns, path)
        else:
            yield path, entry.callback


def methods_of(view):
    """Those that our class or a library's implements. A function does not say, and is taken to have GET."""
    kind = getattr(view, "view_class", None)
    if kind is None or kind.__name__ == "RedirectView":
        return ["GET"]
    return [name.upper() for name in METHODS if hasattr(kind, name) and name in kind.http_method_names]
