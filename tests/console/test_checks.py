import pytest
from django.core import checks
from django.test import override_settings

from events_app import sql
from sessions_app.console.checks import TAG
from tests.console.lists import superuser_client


def found(databases=None):
    warnings = checks.run_checks(tags=[TAG], databases=databases)
    assert all(warning.hint for warning in warnings)
    return [warning.id for warning in warnings]


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, []),
        ({"CRAFT_PUBLIC_ORIGIN": "http://craft.example"}, ["craft.W001"]),
        ({"CRAFT_PUBLIC_ORIGIN": "http://10.0.0.5:8000"}, ["craft.W001"]),
        ({"CRAFT_PUBLIC_ORIGIN": "http://notlocalhost"}, ["craft.W001"]),
        ({"CRAFT_PUBLIC_ORIGIN": "https://craft.example"}, []),
        ({"CRAFT_PUBLIC_ORIGIN": "http://[::1]:8000"}, []),
        ({"ALLOWED_HOSTS": ["*"]}, ["craft.W002"]),
        ({"CORS_ALLOWED_ORIGINS": ["https://app.example", "http://localhost:5173"]}, []),
        ({"CORS_ALLOWED_ORIGINS": ["http://app.example"]}, ["craft.W003"]),
        ({"CORS_ALLOWED_ORIGINS": ["null"]}, ["craft.W003"]),
        ({"SECRET_KEY": "change me please"}, ["craft.W004"]),
        ({"SECRET_KEY": "ab" * 40}, ["craft.W004"]),
        ({"CRAFT_METRICS_TOKEN": "metrics"}, ["craft.W005"]),
        ({"CRAFT_LEASE_SECONDS": 2}, ["craft.W007"]),
    ],
)
def test_only_an_unsafe_setting_gets_a_warning(settings, expected):
    with override_settings(**settings):
        assert found() == expected


def test_a_secret_key_that_others_can_read_gets_a_warning(tmp_path):
    (key := tmp_path / "secret_key").touch()
    with override_settings(CRAFT_DATA_DIR=tmp_path):
        for folder_mode, key_mode, expected in [
            (0o755, 0o644, ["craft.W006"]),
            (0o700, 0o644, []),
            (0o755, 0o600, []),
        ]:
            tmp_path.chmod(folder_mode)
            key.chmod(key_mode)
            assert found() == expected


@pytest.mark.postgres_only
def test_a_database_that_does_not_sync_its_commits_gets_a_warning(database):
    assert found(["default"]) == []
    sql.execute("SET synchronous_commit = off")
    try:
        assert found(["default"]) == ["craft.W008"]
    finally:
        sql.execute("RESET synchronous_commit")


def test_the_overview_shows_a_warning_with_its_hint(database):
    with override_settings(CRAFT_LEASE_SECONDS=2):
        assert "Unset it, or make it 10 or more." in superuser_client().get("/admin/").text
