import re

import polib
from django.utils.translation.template import templatize

from sessions_app.accounts.catalogue import LOCALES
from tests.support.programs import ROOT

CATALOGUE = polib.pofile(LOCALES / "zh_Hans" / "LC_MESSAGES" / "django.po")
CALL = re.compile(r"""\b(?:_|gettext|gettext_lazy)\(\s*u?(["'])(.+?)\1\s*\)""")


def phrases():
    templates = [
        path for folder in (".", "accounts", "dashboard") for path in ROOT.glob(f"templates/{folder}/*.html")
    ]
    sources = [templatize(path.read_text(encoding="utf-8")) for path in templates]
    sources += [path.read_text(encoding="utf-8") for path in LOCALES.parent.rglob("*.py")]
    return {phrase for source in sources for _, phrase in CALL.findall(source)}


def test_the_catalogue_has_exactly_the_phrases_in_use():
    assert {entry.msgid for entry in CATALOGUE.translated_entries()} == phrases()


def test_translations_keep_their_placeholders():
    placeholders = re.compile(r"%(?:\(\w+\))?\w").findall
    assert [
        entry.msgid for entry in CATALOGUE if placeholders(entry.msgid) != placeholders(entry.msgstr)
    ] == []
