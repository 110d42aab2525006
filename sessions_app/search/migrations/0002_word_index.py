"""The index over each passage's words. It needs no extension, and no locale or parser of the database."""

from typing import Any

from django.db import migrations

SQLITE = [
    """CREATE VIRTUAL TABLE search_words USING fts5(
        words, content=search_passage, content_rowid=id, tokenize=ascii, detail=none, columnsize=0
    )""",
    # Lets a merge in steps go on while any two segments remain.
    "INSERT INTO search_words (search_words, rank) VALUES ('usermerge', 2)",
    """CREATE TRIGGER search_passage_added AFTER INSERT ON search_passage BEGIN
        INSERT INTO search_words (rowid, words) VALUES (new.id, new.words);
    END""",
    """CREATE TRIGGER search_passage_deleted AFTER DELETE ON search_passage BEGIN
        INSERT INTO search_words (search_words, rowid, words) VALUES ('delete', old.id, old.words);
        DELETE FROM search_sketch WHERE passage_id = old.id;
    END""",
]

POSTGRESQL = [
    "CREATE INDEX search_words ON search_passage USING gin (array_to_tsvector(string_to_array(words, ' ')))",
    # The planner takes no account of compressed values, and would read them all for a common word.
    """CREATE FUNCTION search_passages_with(tsquery)
    RETURNS TABLE (id bigint, session_id varchar, "timestamp" bigint, "last" bigint)
    LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off
    AS $$ SELECT id, session_id, "timestamp", "last" FROM search_passage
    WHERE array_to_tsvector(string_to_array(words, ' ')) @@ $1 $$""",
    "ALTER TABLE search_sketch ADD FOREIGN KEY (passage_id) REFERENCES search_passage ON DELETE CASCADE",
    # Keeps a sketch in its row and uncompressed, where testing a byte costs next to nothing.
    "ALTER TABLE search_sketch SET (toast_tuple_target = 8160)",
    """DO $$ BEGIN
        ALTER TABLE search_passage ALTER text SET COMPRESSION lz4, ALTER words SET COMPRESSION lz4;
    EXCEPTION WHEN feature_not_supported THEN NULL; END $$""",
]


def create(apps: Any, editor: Any) -> None:
    for statement in POSTGRESQL if editor.connection.vendor == "postgresql" else SQLITE:
        editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial")]
    operations = [migrations.RunPython(create)]
