"""The async Python client. It reconnects, resumes, and publishes exactly once."""

from craft.client.address import Address, BadSetting, Unreachable
from craft.client.client import Client
from craft.client.subscription import Subscription
from craft.client.turn import Answer, Turn, TurnFailed
from craft.client.worker import Worker
from events_app.types.refusals import Refusal

__all__ = [
    "Address",
    "Answer",
    "BadSetting",
    "Client",
    "Refusal",
    "Subscription",
    "Turn",
    "TurnFailed",
    "Unreachable",
    "Worker",
]
