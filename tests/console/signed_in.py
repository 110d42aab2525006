"""The admin over plain HTTP, as a browser would use it."""

import html
import re

import httpx

SESSIONS = "/admin/sessions_app/session/"


class SignedIn:
    def __init__(self, user):
        self.user, self.name = user, user.name
        self.http = httpx.Client(
            base_url=user.server.url, follow_redirects=True, timeout=60, verify=False, trust_env=False
        )
        self.http.get(user.login_link(), follow_redirects=False)
        self.http.get("/admin/")

    def get(self, path, **params):
        return self.http.get(path, params=params or None)

    def post(self, path, **fields):
        return self.http.post(path, data={"csrfmiddlewaretoken": self.http.cookies["csrftoken"], **fields})

    def reads(self, path, **params):
        return words(self.get(path, **params))

    def act(self, action, *ids, at=SESSIONS, **fields):
        return self.post(at, action=action, _selected_action=list(ids), **fields)

    def listed(self, path=SESSIONS, **params):
        """The ids of a list's rows."""
        page = self.get(path, **params).raise_for_status().text
        return re.findall(rf'class="field-\w+"><a href="{path}([^/]+)/change/', page)


def words(response):
    """A page's text, without its markup."""
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", response.raise_for_status().text)).split())


def page_of(session, part="change"):
    return f"{SESSIONS}{session.id}/{part}/"
