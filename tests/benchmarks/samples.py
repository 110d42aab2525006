"""Made-up prose, with as many different words as real prose has, so that the search index has its work."""

import json
import random
from itertools import accumulate
from string import ascii_lowercase

EVENT_BYTES = 300
EVENT_MARKER = b"@@"

_chance = random.Random(1)
_WORDS = ["".join(_chance.choices(ascii_lowercase, k=_chance.randint(2, 9))) for _ in range(20_000)]
_ZIPF = list(accumulate(1 / rank for rank in range(1, len(_WORDS) + 1)))


def prose(chars):
    return " ".join(_chance.choices(_WORDS, cum_weights=_ZIPF, k=chars // 3 + 1))[:chars]


def _event():
    empty = json.dumps({"type": "text_complete", "text": EVENT_MARKER.decode()})
    return f'{empty[:-2]}{prose(EVENT_BYTES - len(empty))}"}}'


# Each is a final answer, the dearest event for this server: it moves the session list and the unread state.
EVENTS = [_event() for _ in range(1_000)]
