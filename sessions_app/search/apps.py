from typing import Any

from django.apps import AppConfig
from django.db.models.signals import pre_delete

from events_app.services import Service


class SearchConfig(AppConfig):
    name = "sessions_app.search"

    def ready(self) -> None:
        pre_delete.connect(_erase, "sessions_app.Session")

    def services(self) -> list[Service]:
        from sessions_app.search import indexer

        return [indexer.follow_forever]


def _erase(instance: Any, **_: Any) -> None:
    from sessions_app.search import index

    index.erase_session(instance.pk)
