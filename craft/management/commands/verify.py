from argparse import ArgumentParser
from typing import Any

from django.core.management import CommandError

from craft.management.base import CraftCommand
from sessions_app.repair.verifying import chosen_sessions, verify


class Command(CraftCommand):
    help = "Compares the projections with the log, and exits with 1 on a difference. The server may run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("sessions", nargs="*", metavar="SESSION", help="default: all")

    def handle(self, *args: Any, **options: Any) -> None:
        session_ids, faulty = chosen_sessions(options["sessions"]), 0
        for session_id in session_ids:
            problems = verify(session_id)
            faulty += bool(problems)
            for problem in problems:
                self.stdout.write(f"{session_id}: {problem}")
        if faulty:
            raise CommandError(
                f"{faulty:,} of {len(session_ids):,} sessions failed. `craft rebuild` mends what differs "
                "from the log; a damaged log needs a backup."
            )
        self.stdout.write(f"Sessions verified: {len(session_ids):,}. All agree with their logs.")
