from django.apps import AppConfig

from events_app.services import Service


class EventsConfig(AppConfig):
    name = "events_app"
    verbose_name = "Log"

    def services(self) -> list[Service]:
        from events_app.delivery.hub import hub

        return [hub.poll_forever, hub.relay.receive_forever]
