"""The database itself refuses to change or delete a logged event, except under an open erasure."""

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

NOT_ERASING = "NOT EXISTS (SELECT 1 FROM events_app_erasure WHERE stream_id = OLD.stream_id AND is_open)"
MOVED = "NEW.stream_id <> OLD.stream_id OR NEW.seq <> OLD.seq OR NEW.timestamp <> OLD.timestamp"
MESSAGE = "'The event log is append-only'"

STATEMENTS = {
    "sqlite": [
        f"CREATE TRIGGER event_no_update BEFORE UPDATE ON events_app_event WHEN {NOT_ERASING} OR {MOVED} BEGIN SELECT RAISE(ABORT, {MESSAGE}); END",
        f"CREATE TRIGGER event_no_delete BEFORE DELETE ON events_app_event WHEN {NOT_ERASING} BEGIN SELECT RAISE(ABORT, {MESSAGE}); END",
    ],
    "postgresql": [
        f"""
        CREATE FUNCTION craft_append_only() RETURNS trigger LANGUAGE plpgsql AS $$
        BEGIN
            IF TG_OP = 'TRUNCATE' OR {NOT_ERASING} OR (TG_OP = 'UPDATE' AND ({MOVED})) THEN
                RAISE integrity_constraint_violation USING MESSAGE = {MESSAGE};
            END IF;
            RETURN CASE TG_OP WHEN 'DELETE' THEN OLD ELSE NEW END;
        END $$
        """,
        "CREATE TRIGGER event_no_change BEFORE UPDATE OR DELETE ON events_app_event FOR EACH ROW EXECUTE FUNCTION craft_append_only()",
        "CREATE TRIGGER event_no_truncate BEFORE TRUNCATE ON events_app_event EXECUTE FUNCTION craft_append_only()",
    ],
}


def add_triggers(apps: object, editor: BaseDatabaseSchemaEditor) -> None:
    # On SQLite, a later migration that remakes this table drops these, and must add them again.
    for statement in STATEMENTS[editor.connection.vendor]:
        editor.execute(statement, None)


class Migration(migrations.Migration):
    dependencies = [("events_app", "0001_initial")]
    operations = [migrations.RunPython(add_triggers)]
