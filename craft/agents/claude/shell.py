"""Tells the shell commands that plainly only look around. In doubt, a command is not one of them.

Claude Code has its own opinion on that, but a user's or a repository's allow rules override it. A command
runs unasked only if both agree.
"""

import os
import re
import shlex
from fnmatch import fnmatch
from pathlib import Path

from craft.agents.environment import is_protected, protected_below

_SHOW_NAMES = {"ls", "pwd", "echo", "which", "du", "stat", "find"}
_SHOW_CONTENTS = {"cat", "head", "tail", "wc", "cut", "nl", "diff", "grep", "rg"}
_GIT_READERS = {"status", "log", "diff", "show", "blame", "ls-files", "rev-parse"}
_DOUBTFUL_WORD = re.compile(
    r"""-(exec|ok|delete|fprint|fls) | --(out|ext|textconv|pre(=|$)|hostname-bin)  # writes or runs
    | -\w{64}         # too long to take apart
    | -[^=]*[*?]      # a wildcard that could become such an option
    | .*[*?].*/\.\.   # one that climbs out of the folder that it starts in
    """,
    re.VERBOSE,
)
# A search that follows links may end up anywhere.
_FOLLOWS_LINKS = {"grep": re.compile(r"-\w*[RS]|--der"), "rg": re.compile(r"-[\w.]*L|--follow")}
_SHORT_OPTIONS = re.compile(r"-\w+")
_QUOTED = re.compile(r"""('[^']*'|"[^"]*")""")
_WILDCARD = re.compile(r"[*?]")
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
                if (words := _expand(token["word"], directory)) is None:
                    return False
                commands[-1] += words
            case "separator":
                commands.append([])
            case "other":
                return False
    return all(words and _reads(words[0], words[1:], directory) for words in commands)


def _expand(spelled: str, directory: Path) -> list[str] | None:
    """The word, and all that the shell may put in its place. None if that is in doubt."""
    [word] = shlex.split(spelled)
    if not _WILDCARD.search(_QUOTED.sub("", spelled)):
        return [word]
    folder, pattern = os.path.split(word)
    if _WILDCARD.search(folder) or "[" in pattern:
        return None
    try:
        names = [path.name for path in (directory / Path(folder).expanduser()).iterdir()]
    except (OSError, RuntimeError, ValueError):
        names = []
    if pattern.startswith("."):
        names.append("..")
    matches = [word.removesuffix(pattern) + name for name in names if fnmatch(name, pattern)]
    # A file's name could pass for an option.
    return None if any(match.startswith("-") for match in matches) else [word, *matches]


def _reads(program: str, arguments: list[str], directory: Path) -> bool:
    if any(_DOUBTFUL_WORD.match(word) for word in arguments):
        return False
    paths = [word.partition("=")[2] if word.startswith("-") else word for word in arguments]
    if any(is_protected(path, directory) for path in [*paths, *_attached_values(arguments)]):
        return False
    if program in _FOLLOWS_LINKS and any(map(_FOLLOWS_LINKS[program].match, arguments)):
        return False
    # It compares folders through the links in them.
    if program == "diff" and any(_is_folder(path, directory) for path in paths if path):
        return False
    if program in _SHOW_NAMES:
        return True
    if program in _SHOW_CONTENTS or (program == "git" and not _GIT_READERS.isdisjoint(arguments[:1])):
        return not any(_may_reach_protected(path, directory) for path in [".", *paths])
    return False


def _is_folder(path: str, directory: Path) -> bool:
    try:
        return (directory / Path(path).expanduser()).is_dir()
    except OSError:
        return False


def _attached_values(arguments: list[str]) -> list[str]:
    """In `-rfname`, any of the letters may be the option that takes the rest as a file."""
    return [
        word[start:]
        for word in arguments
        if (options := _SHORT_OPTIONS.match(word))
        for start in range(2, options.end() + 1)
    ]


def _may_reach_protected(word: str, directory: Path) -> bool:
    """Whether a wildcard or a recursive search that starts at this path could."""
    start = (directory / Path(re.sub(r"[^/]*[*?].*", "", word)).expanduser()).resolve()
    return start.is_relative_to("/proc") or bool(protected_below(start))
