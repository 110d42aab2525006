from django.apps import AppConfig

from events_app.services import Service


class WebhooksConfig(AppConfig):
    name = "sessions_app.webhooks"

    def ready(self) -> None:
        from sessions_app.erasure import aftermath
        from sessions_app.webhooks import cursors

        aftermath.erased.connect(cursors.note_erasure)

    def services(self) -> list[Service]:
        from sessions_app.webhooks import dispatch

        return [dispatch.deliver_forever]
