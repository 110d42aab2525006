"""Server logs carry no prompt, path, token or error detail."""

import logging
import traceback

_OURS = ("craft", "events_app", "sessions_app")


class DiscreetFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        # A library's arguments may hold URLs and values, so only its template is kept.
        message = record.getMessage() if record.name.startswith(_OURS) else str(record.msg).partition("\n")[0]
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {message}"]
        if record.exc_info and (error := record.exc_info[1]):
            lines.append(f"  {type(error).__name__} at")
            lines += (
                f"    {frame.f_globals.get('__name__')}:{line} {frame.f_code.co_name}"
                for frame, line in traceback.walk_tb(error.__traceback__)
            )
        return "\n".join(lines)
