from django.apps import AppConfig
from django.contrib.admin import apps as admin_apps

from events_app.services import Service


class ConsoleConfig(AppConfig):
    name = "sessions_app.console"

    def ready(self) -> None:
        from sessions_app.console import checks  # noqa: F401

    def services(self) -> list[Service]:
        from sessions_app.console import metrics

        return [metrics.measure_forever]


class AdminConfig(admin_apps.SimpleAdminConfig):
    default = False
    default_site = "sessions_app.console.site.ConsoleSite"
