from django.apps import AppConfig

from events_app.services import Service


class ErasureConfig(AppConfig):
    name = "sessions_app.erasure"

    def services(self) -> list[Service]:
        from sessions_app.erasure import aftermath

        return [aftermath.sweep_forever]
