"""The channel layer over Redis."""

from contextlib import suppress

from channels_redis.core import RedisChannelLayer
from redis import RedisError


class RedisLayer(RedisChannelLayer):  # type: ignore[misc]
    async def _clean_receive_backup(self, index: int, channel: str) -> None:
        # Nobody awaits this task, so an outage would be logged as a crash. At worst a broadcast is repeated.
        with suppress(RedisError):
            await super()._clean_receive_backup(index, channel)
