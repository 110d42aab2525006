import os
import signal
import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management import CommandError

from craft.management.base import CraftCommand, user_named
from sessions_app.models import Session
from sessions_app.store.reading import load_state
from sessions_app.transcripts.exporting import FORMATS, export, export_each


class Command(CraftCommand):
    help = "Writes a session to standard output, or sessions into a folder. The server may run."

    def add_arguments(self, parser: ArgumentParser) -> None:
        which = parser.add_mutually_exclusive_group(required=True)
        which.add_argument("session", nargs="?", metavar="SESSION_ID")
        which.add_argument("--user", metavar="NAME", help="every session that this user can read; needs --to")
        parser.add_argument("--format", choices=FORMATS, default="events", help="default: events, lossless")
        parser.add_argument("--to", type=Path, metavar="FOLDER", help="write a file for each session there")

    def handle(self, *args: Any, **options: Any) -> None:
        try:
            if options["to"]:
                self._write_files(
                    _chosen(options["session"], options["user"]), options["format"], options["to"]
                )
            elif options["user"]:
                raise CommandError("--user needs --to FOLDER.")
            else:
                # As `cat` does, end quietly when the reader has had enough.
                signal.signal(signal.SIGPIPE, signal.SIG_DFL)
                sys.stdout.buffer.writelines(export(options["session"], options["format"]))
                sys.stdout.buffer.flush()
        except OSError as error:
            raise CommandError(f"The export cannot be written: {error}") from None

    def _write_files(self, session_ids: list[str], format_name: str, folder: Path) -> None:
        os.umask(0o077)
        for name, chunks in export_each(session_ids, format_name):
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            # An earlier export stays until this one is whole.
            unfinished = path.with_name(f"{path.name}.part")
            with unfinished.open("wb") as file:
                file.writelines(chunks)
            unfinished.replace(path)
        self.stdout.write(f"Sessions exported to {folder}: {len(session_ids):,}.")


def _chosen(session_id: str | None, user: str) -> list[str]:
    if session_id is not None:
        return [load_state(session_id).session.id]
    readable = Session.objects.filter(workspace__members__user=user_named(user))
    return list(readable.values_list("pk", flat=True))
