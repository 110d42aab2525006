"""Small random damage to JSON that was valid, so that it reaches deep into the server."""

import json

from events_app.types.limits import MAX_NESTING

NUMBERS = [0, -1, 1, 0.5, -0.0, 2**31, 2**53 + 1, 2**63 - 1, 2**63, -(2**63) - 1, 10**30, 1e308]
TEXTS = [
    "",
    " ",
    "\0",
    "\ud83d",
    "\ude00x",
    "a\nb",
    "%s %(x)s {0}",
    "'\"\\",
    "../..",
    "²",
    "::",
    "长" * 3_000,
]
NESTED = json.loads("[" * (MAX_NESTING - 6) + "]" * (MAX_NESTING - 6))
ODD = [None, True, False, [], {}, [None], {"": {}}, {"\0": "\ud800"}, {"a": NESTED}, *NUMBERS, *TEXTS]
SCRAPS = [b"\xff", b"\0", b"\xef\xbb\xbf", b"NaN", b"1e999", b"9" * 5_000, b"[" * 5_000, b"\\u", b'"', b"}"]


def mutated(rng, value):
    """A copy with one part replaced, dropped or doubled."""
    if isinstance(value, dict | list) and value and rng.random() < 0.93:
        copy = value.copy()
        key = rng.choice(list(copy)) if isinstance(copy, dict) else rng.randrange(len(copy))
        if (roll := rng.random()) < 0.08:
            del copy[key]
        elif roll < 0.16 and isinstance(copy, list):
            copy.append(copy[key])
        else:
            copy[key] = mutated(rng, copy[key])
        return copy
    # One of the same type gets past the type check.
    alike = {str: TEXTS, int: NUMBERS, float: NUMBERS}.get(type(value), ODD)
    return rng.choice(alike if rng.random() < 0.7 else ODD)


def torn(rng, data):
    """The bytes with a stretch cut out, and perhaps something put in its place."""
    start = rng.randrange(len(data))
    return data[:start] + rng.choice([b"", *SCRAPS]) + data[start + rng.choice([0, 1, 9, len(data)]) :]
