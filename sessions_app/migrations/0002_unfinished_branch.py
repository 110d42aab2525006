import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("sessions_app", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="UnfinishedBranch",
            fields=[
                (
                    "session",
                    models.OneToOneField(
                        db_constraint=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="sessions_app.session",
                    ),
                ),
                ("origin_id", models.CharField(max_length=64)),
                ("actor", models.CharField(max_length=150)),
                ("copied_to", models.BigIntegerField(default=0, help_text="A position in the origin.")),
                (
                    "end",
                    models.BigIntegerField(help_text="The position of the last message that it is to get."),
                ),
            ],
        ),
    ]
