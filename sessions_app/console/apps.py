from django.apps import AppConfig

from events_app.services import Service


class ConsoleConfig(AppConfig):
    name = "sessions_app.console"

    def services(self) -> list[Service]:
        from sessions_app.erasure import aftermath

        return [aftermath.sweep_forever]
