"""Tells the shell commands that plainly only look around. In doubt, a command is not one of them.

Claude Code has its own opinion on that, but a user's or a repository's allow rules override it. A command
runs unasked only if both agree.
"""

import re
import shlex
from pathlib import Path

from craft.agents.environment import is_protected, protected_below

_SHOW_NAMES = {"ls", "pwd", "echo", "which", "du", "stat", "find"}
_SHOW_CONTENTS = {"cat", "head", "tail", "wc", "cut", "nl", "diff", "grep", "rg"}
_GIT_READERS = {"status", "log", "diff", "show", "blame", "ls-files", "rev-parse"}
_DOUBTFUL_WORD = re.compile(
    r"""-(exec|ok|delete|fprint|fls) | --(out|ext|textconv|pre(=|$)|hostname-bin)  # writes or runs
    | -[^=]*[*?]      # a wildcard that could become such an option
    | .*[*?].*/\.\.   # one that climbs out of the folder that it starts in
    """,
    re.VERBOSE,
)
_TOKEN = re.compile(
    r"""[ ]*(?:
        (?P<silencer> 2>/dev/null(?![^ |;&]) | 2>&1(?![^ |;&]) )
        | (?P<separator> && | \|\| | [|;] )
        | (?P<word> (?: [\w./:,=+@%~*?-] | '[^']*' | "(?:[^"$`\\] | \\[^"$`\\\n])*" )+ )
        | (?P<other> . )
    )""",
    re.VERBOSE | re.DOTALL,
)


def only_reads(script: str, directory: Path) -> bool:
    commands: list[list[str]] = [[]]
    for token in _TOKEN.finditer(script.strip()):
        match token.lastgroup:
            case "word":
                commands[-1] += shlex.split(token["word"])
            case "separator":
                commands.append([])
            case "other":
                return False
    return all(words and _reads(words[0], words[1:], directory) for words in commands)


def _reads(program: str, arguments: list[str], directory: Path) -> bool:
    if any(_DOUBTFUL_WORD.match(word) for word in arguments):
        return False
    paths = [word.partition("=")[2] if word.startswith("-") else word for word in arguments]
    if any(is_protected(path, directory) for path in paths):
        return False
    if program in _SHOW_NAMES:
        return True
    if program in _SHOW_CONTENTS or (program == "git" and not _GIT_READERS.isdisjoint(arguments[:1])):
        return not any(_may_reach_protected(path, directory) for path in [".", *paths])
    return False


def _may_reach_protected(word: str, directory: Path) -> bool:
    """Whether a wildcard or a recursive search that starts at this path could."""
    start = (directory / Path(re.sub(r"[^/]*[*?].*", "", word)).expanduser()).resolve()
    return start.is_relative_to("/proc") or bool(protected_below(start))
