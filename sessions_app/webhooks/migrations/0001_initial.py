from datetime import UTC, datetime
from typing import Any

import django.db.models.deletion
from django.db import migrations, models

import sessions_app.webhooks.models


def add_lease(apps: Any, editor: Any) -> None:
    apps.get_model("webhooks", "Lease").objects.create(expires_at=datetime.fromtimestamp(0, UTC))


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("sessions_app", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Lease",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("holder", models.CharField(max_length=64)),
                ("expires_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "url",
                    models.CharField(
                        max_length=2000,
                        validators=[sessions_app.webhooks.models.validate_url],
                        verbose_name="URL",
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("final_only", "final_only: final answers"),
                            ("progress", "progress: also tool calls"),
                            ("streaming", "streaming: also text as it is written"),
                        ],
                        default="progress",
                        help_text="Requests, errors and the end of each turn are sent in every mode.",
                        max_length=16,
                    ),
                ),
                (
                    "is_active",
                    models.BooleanField(
                        default=True, help_text="While it is off, its events wait.", verbose_name="active"
                    ),
                ),
                (
                    "secret",
                    models.CharField(
                        default=sessions_app.webhooks.models.new_secret,
                        editable=False,
                        max_length=64,
                        verbose_name="signing secret",
                    ),
                ),
                ("changed_at", models.DateTimeField(auto_now=True)),
                (
                    "delivered_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last delivery"),
                ),
                (
                    "failures",
                    models.IntegerField(default=0, editable=False, verbose_name="failures in a row"),
                ),
                ("last_error", models.TextField(blank=True, editable=False)),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="webhooks",
                        to="sessions_app.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Cursor",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("session_id", models.CharField(max_length=64)),
                ("seq", models.BigIntegerField(db_default=0)),
                ("is_deleted", models.BooleanField(db_default=False)),
                (
                    "webhook",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="cursors",
                        to="webhooks.webhook",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(
                        condition=models.Q(("is_deleted", True)), fields=["webhook"], name="cursor_deleted"
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("webhook", "session_id"), name="cursor_once")
                ],
            },
        ),
        migrations.RunPython(add_lease),
    ]
