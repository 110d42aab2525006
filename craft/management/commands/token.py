from argparse import ArgumentParser
from typing import Any

from craft.management.base import CraftCommand, user_named
from sessions_app.models import Scope, Token


class Command(CraftCommand):
    help = "Prints a new API token for a user. It cannot be shown again."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "--scope",
            choices=Scope.values,
            default=Scope.FULL,
            help="full (the default): all that the user may do; agent: runs turns; read: only reads",
        )
        parser.add_argument("--label", default="", help="what the token is for")

    def handle(self, *args: Any, **options: Any) -> None:
        _, secret = Token.issue(user_named(options["name"]), options["scope"], options["label"][:100])
        self.stdout.write(secret)
