"""Compiles the pages' translations at build time, so that users need no gettext."""

from pathlib import Path

import polib

LOCALES = Path(__file__).with_name("locale")


def compile_catalogues() -> None:
    for source in LOCALES.glob("*/LC_MESSAGES/*.po"):
        polib.pofile(source).save_as_mofile(str(source.with_suffix(".mo")))
