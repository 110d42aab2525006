"""A browser's cookies and forms, without the browser."""

import httpx
from django.conf import settings


class Visitor(httpx.Client):
    def __init__(self, base_url, verify=False, **options):
        super().__init__(base_url=base_url, timeout=60, verify=verify, trust_env=False, **options)

    @classmethod
    def signed_in(cls, user):
        visitor = cls(user.server.url)
        assert visitor.get(user.login_link()).is_redirect
        return visitor

    @property
    def csrf_headers(self):
        if settings.CSRF_COOKIE_NAME not in self.cookies:
            self.get("login/")
        origin = f"{self.base_url.scheme}://{self.base_url.netloc.decode()}"
        return {"X-CSRFToken": self.cookies[settings.CSRF_COOKIE_NAME], "Origin": origin}

    def submit(self, path, **fields):
        return self.post(path, data=fields, headers=self.csrf_headers)

    @property
    def name(self):
        """Who the server takes this for, if anyone."""
        return self.get("api/me/").json().get("username")
