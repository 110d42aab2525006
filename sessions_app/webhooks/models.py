import secrets
from base64 import b64encode

import httpx
from django.core.exceptions import ValidationError
from django.db import models

from sessions_app.models import Workspace

SECRET_PREFIX = "whsec_"


def new_secret() -> str:
    return SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def validate_url(value: str) -> None:
    """Django's own validator refuses a host without a dot, which is how containers name each other."""
    try:
        url = httpx.URL(value)
        is_valid = url.scheme in ("http", "https") and url.host and 0 < (url.port or 80) < 2**16
    except (httpx.InvalidURL, UnicodeError):
        is_valid = False
    if not is_valid or " " in value:
        raise ValidationError("Enter an address that starts with http:// or https:// and names a host.")


class Mode(models.TextChoices):
    FINAL_ONLY = "final_only", "final_only: final answers"
    PROGRESS = "progress", "progress: also tool calls"
    STREAMING = "streaming", "streaming: also text as it is written"


class Webhook(models.Model):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="webhooks")
    url = models.CharField("URL", max_length=2_000, validators=[validate_url])
    mode = models.CharField(
        max_length=16,
        choices=Mode,
        default=Mode.PROGRESS,
        help_text="Requests, errors and the end of each turn are sent in every mode.",
    )
    is_active = models.BooleanField("active", default=True, help_text="While it is off, its events wait.")
    secret = models.CharField("signing secret", max_length=64, default=new_secret, editable=False)
    # Delivery starts afresh when this changes.
    changed_at = models.DateTimeField(auto_now=True)

    delivered_at = models.DateTimeField("last delivery", null=True, editable=False)
    failures = models.IntegerField("failures in a row", default=0, editable=False)
    last_error = models.TextField(blank=True, editable=False)

    def __str__(self) -> str:
        # The rest of an address often holds a key.
        return f"{httpx.URL(self.url).host} (#{self.pk})"

    @property
    def streams_text(self) -> bool:
        return self.mode == Mode.STREAMING


class Cursor(models.Model):
    """The receiver has accepted all that it gets of a session up to `seq`. No row means 0."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, db_index=False, related_name="cursors")
    # No foreign key: the row outlives its session until the receiver knows of the deletion.
    session_id = models.CharField(max_length=64)
    seq = models.BigIntegerField(db_default=0)
    is_deleted = models.BooleanField(db_default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["webhook", "session_id"], name="cursor_once")]
        indexes = [
            models.Index(fields=["webhook"], condition=models.Q(is_deleted=True), name="cursor_deleted")
        ]

    def __str__(self) -> str:
        return f"{self.session_id} #{self.seq}"


class Lease(models.Model):
    """One row: which server process delivers, and until when by the database's clock."""

    holder = models.CharField(max_length=64)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return self.holder
