import pytest

from tests.support.visitors import Visitor


@pytest.mark.both_databases
def test_a_sessions_page_is_served_whatever_its_address_holds(server, user):
    session = user.new_session(name="Served with the page")
    with Visitor(server.url) as visitor:
        visitor.get(user.login_link())
        assert session["name"] in visitor.get(f"/sessions/{session.id}/").text
        assert visitor.get("/sessions/a%00b/").status_code == 200
