import pytest
from django.conf import settings
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.test import RequestFactory
from django.views.defaults import server_error

from sessions_app.accounts.pages.signing_in import RESET_SECONDS
from tests.support.visitors import Visitor

OLD, NEW = "the old password", "the new password"
CHANGE = {"action": "set_password", "new_password1": NEW, "new_password2": NEW}


@pytest.fixture
def stranger(server):
    return Visitor(server.url)


@pytest.fixture
def with_password(user):
    """A quick hash: the server makes a proper one of it at the first sign-in."""
    encoded = PBKDF2PasswordHasher().encode(OLD, "salt", iterations=1)
    User.objects.filter(username=user.name).update(password=encoded)
    return user


def test_a_link_works_once_and_survives_a_link_checker(server, user, stranger):
    link, first = user.login_link(), Visitor(server.url)

    assert first.head(link).status_code == 405
    assert first.get(f"{link}&next=https://elsewhere.invalid/").headers["Location"] == "/"
    again = stranger.get(link)

    assert (first.name, stranger.name) == (user.name, None)
    assert (again.status_code, "This link no longer works" in again.text) == (403, True)
    assert f"Continue as {user.name}" in first.get(link).text


@pytest.mark.both_databases
def test_bad_links_lock_nobody_out(user, stranger):
    for key in ["", "\0", "é", "A" * 5_000, *(f"AAAA{n}" * 11 for n in range(settings.AXES_FAILURE_LIMIT))]:
        assert stranger.get("/login/link/", params={"key": key}).status_code == 403

    assert Visitor.signed_in(user).name == user.name


def test_a_deactivated_user_has_no_way_in(user, stranger):
    visitor, link = Visitor.signed_in(user), user.login_link()

    User.objects.filter(username=user.name).update(is_active=False)

    assert (visitor.name, stranger.get(link).status_code) == (None, 403)
    assert user.http.get("/api/me/").status_code == 401


def test_guessing_locks_the_password_but_not_a_link(with_password, stranger):
    name = with_password.name
    statuses = [
        stranger.submit("/login/", username=name, password="guess").status_code
        for _ in range(settings.AXES_FAILURE_LIMIT)
    ]
    locked = stranger.submit("/login/", username=name, password=OLD)

    assert statuses == [200] * (settings.AXES_FAILURE_LIMIT - 1) + [429]
    assert (locked.status_code, "Too many attempts" in locked.text, stranger.name) == (429, True, None)
    assert Visitor.signed_in(with_password).name == name


def test_only_a_fresh_link_stands_in_for_the_old_password(with_password):
    earlier = Visitor.signed_in(with_password)
    login = SessionStore(earlier.cookies[settings.SESSION_COOKIE_NAME])
    login["link_opened_at"] -= RESET_SECONDS
    login.save()
    fresh = Visitor.signed_in(with_password)

    assert earlier.submit("/settings/", **CHANGE).status_code == 400
    assert fresh.submit("/settings/", **CHANGE).is_redirect

    assert (earlier.name, fresh.name) == (None, with_password.name)
    assert "Current password" in fresh.get("/settings/").text
    assert with_password.get("/api/me/")["hasPassword"]


def test_a_weak_password_is_refused_with_the_reason(user):
    weak = Visitor.signed_in(user).submit(
        "/settings/", **CHANGE | {"new_password1": "1", "new_password2": "1"}
    )

    assert (weak.status_code, "too short" in weak.text) == (400, True)
    assert not user.get("/api/me/")["hasPassword"]


def test_signing_out_ends_the_login_and_needs_the_forms_token(user):
    visitor = Visitor.signed_in(user)
    copy = Visitor(user.server.url, cookies=dict(visitor.cookies))

    forged = visitor.post("/logout/")
    assert (forged.status_code, "This form has expired" in forged.text, copy.name) == (403, True, user.name)
    visitor.submit("/logout/")

    assert copy.name is None


@pytest.mark.both_databases
@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"action": "dispatch"}, 400),
        ({"action": "rename", "name": "a\0b"}, 400),
        ({"action": "set_role", "username": "nobody", "role": "king"}, 400),
        ({"action": "add_term", "field": "name", "name": "x"}, 400),
        ({"action": "add_term", "field": "labels", "name": "a::b"}, 400),
        ({"action": "add_term", "field": "statuses", "name": "Todo"}, 409),
        ({"action": "remove_term", "field": "statuses", "id": "done"}, 400),
        ({"action": "raise_term", "field": "labels", "id": "gone"}, 404),
    ],
)
def test_a_refused_form_changes_nothing(user, fields, status):
    [before] = user.get_all("/api/workspaces/")

    response = Visitor.signed_in(user).submit(f"/settings/workspaces/{before['id']}/", **fields)

    assert response.status_code == status
    assert user.get_all("/api/workspaces/") == [before]


def test_a_member_leaves(server, user):
    team = server.user().post("/api/workspaces/", {"name": "Team"})["id"]
    visitor = Visitor.signed_in(user.join(team, "viewer"))

    left = visitor.submit(f"/settings/workspaces/{team}/", action="remove_member", username=user.name)

    assert left.headers["Location"] == "/settings/workspaces/"
    assert visitor.get(f"/settings/workspaces/{team}/").status_code == 404


def test_error_pages_need_no_login_and_no_database(stranger):
    assert "Nothing here" in stranger.get("/nowhere/").text
    assert b"Something went wrong" in server_error(RequestFactory().get("/")).content
