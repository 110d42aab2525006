from django.db import models

from sessions_app.models.projections import Session


class UnfinishedBranch(models.Model):
    """A branch that has yet to get some of its origin's messages."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, db_constraint=False)
    origin_id = models.CharField(max_length=64)
    actor = models.CharField(max_length=150)
    copied_to = models.BigIntegerField(default=0, help_text="A position in the origin.")
    end = models.BigIntegerField(help_text="The position of the last message that it is to get.")

    def __str__(self) -> str:
        return f"{self.session_id} from {self.origin_id}"
