from argparse import ArgumentParser
from typing import Any

from django.core.exceptions import ValidationError
from django.core.management import CommandError

from craft.management.base import CraftCommand, last_origin
from sessions_app.accounts.users import add_user, login_link


class Command(CraftCommand):
    help = "Makes a user with a personal workspace and no password, and prints a one-time sign-in link."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")
        parser.add_argument(
            "--admin", action="store_true", help="let the user into the admin, with all rights"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            user = add_user(options["name"], admin=options["admin"])
        except ValidationError as error:
            raise CommandError(" ".join(error.messages)) from None
        self.stdout.write(f"Made the user {user.username}. This link signs them in, once:")
        self.stdout.write(login_link(user, last_origin()))
