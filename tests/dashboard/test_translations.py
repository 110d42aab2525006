"""The compiler sees that every phrase has a translation. These see to the rest."""

import re

from events_app.types.typed_errors import ERROR_DEFAULTS
from sessions_app.dashboard.toolchain import ROOT

CATALOGUE = ROOT / "src" / "lib" / "zh.ts"
ENTRIES = re.findall(r'^  "?(.+?)"?:\s+"(.+)",$', CATALOGUE.read_text(encoding="utf-8"), re.MULTILINE)
SERVERS_WORDS = {
    word
    for defaults in ERROR_DEFAULTS.values()
    for word in (defaults.title, *(action.label for action in defaults.actions))
}


def test_the_servers_error_titles_and_actions_are_translated():
    assert SERVERS_WORDS - dict(ENTRIES).keys() == set()


def test_translations_keep_their_placeholders():
    def placeholders(text):
        return set(re.findall(r"\{\w+\}", text))

    assert [phrase for phrase, chinese in ENTRIES if placeholders(phrase) != placeholders(chinese)] == []


def test_every_phrase_is_in_use():
    files = [path for path in (ROOT / "src").rglob("*.ts*") if path != CATALOGUE]
    source = "".join(path.read_text(encoding="utf-8") for path in files)
    assert [
        phrase for phrase, _ in ENTRIES if f'"{phrase}"' not in source and phrase not in SERVERS_WORDS
    ] == []
