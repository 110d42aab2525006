import re
import subprocess
from urllib.parse import urljoin, urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.support import DESKTOP, PATIENCE_MS, launch
from tests.support.programs import cleared_environment, craft_command, wait_until

expect.set_options(timeout=PATIENCE_MS)


class Problems:
    """What a page must never do: log an error, throw, or ask another origin for anything."""

    def __init__(self):
        self.seen = []
        self._allowed = []

    def allow(self, pattern):
        self._allowed.append(pattern)

    def watch(self, context, url):
        def on_request(request):
            target = urlsplit(request.url)
            if target.scheme not in ("data", "blob") and target.hostname != urlsplit(url).hostname:
                self.seen.append(f"A request left the page: {request.url}")

        def on_console(message):
            if message.type == "error":
                self.seen.append(f"{message.text} {message.location['url']}")

        context.on("request", on_request)
        context.on("console", on_console)
        context.on("weberror", lambda error: self.seen.append(error.error.stack))

    @property
    def unexpected(self):
        return [text for text in self.seen if not any(re.search(pattern, text) for pattern in self._allowed)]


# Playwright keeps an event loop running, which must be gone before the async tests start theirs.
@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright, launch(playwright) as chromium:
        yield chromium


@pytest.fixture
def problems():
    return Problems()


@pytest.fixture
def open_page(browser, server, problems):
    """Opens a path, or a whole URL, on a device of its own. With a user, signs in first."""
    contexts = []

    def open_page(user=None, path="/", **options):
        url = urljoin(server.url, path)
        context = browser.new_context(**{"viewport": DESKTOP, "locale": "en-US", **options})
        contexts.append(context)
        context.set_default_timeout(PATIENCE_MS)
        problems.watch(context, url)
        if user:
            context.request.get(user.login_link())
        page = context.new_page()
        page.goto(url)
        return page

    yield open_page
    unexpected = problems.unexpected
    for context in contexts:
        context.close()
    assert unexpected == []


@pytest.fixture
def page(open_page, user):
    return open_page(user)


@pytest.fixture
def session(user):
    return user.new_session()


@pytest.fixture
def demo_agent(server, user, tmp_path):
    """The real runner with the demo backend, for `user`."""
    command = [*craft_command(), "agent", "--backend", "demo", "--pace", "0", "--root", tmp_path]
    environment = cleared_environment(tmp_path / "home", CRAFT_URL=server.url, CRAFT_TOKEN=user.token)
    with subprocess.Popen(command, env=environment) as runner:
        wait_until(lambda: any(found["isOnline"] for found in user.get_all("/api/connections/")))
        yield runner
        runner.terminate()
