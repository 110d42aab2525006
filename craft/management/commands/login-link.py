from argparse import ArgumentParser
from typing import Any

from craft.management.base import CraftCommand, last_origin, user_named
from sessions_app.accounts.users import login_link


class Command(CraftCommand):
    help = "Prints a link that signs a user in, once, within a day."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name")

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(login_link(user_named(options["name"]), last_origin()))
