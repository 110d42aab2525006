from tests.docs.reference import PAGE, render


def test_the_event_tables_are_those_of_the_types():
    assert PAGE.read_text(encoding="utf-8") == render(), "Run `make docs`."
