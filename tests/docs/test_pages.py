import re
import subprocess
import sys

import pytest

from events_app.types.refusals import HTTP_STATUS
from sessions_app.live.consumer import SessionsConsumer
from tests.client.support import environment
from tests.support.programs import ROOT

PROTOCOL = (ROOT / "docs" / "protocol.md").read_text()
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_websocket_example_prints_what_its_page_says(server, user, tmp_path):
    program, output = re.findall(r"```(?:python|text)\n(.*?)```", PROTOCOL, re.DOTALL)
    env = environment(server, user, tmp_path)
    assert subprocess.check_output([sys.executable, "-c", program], env=env, text=True) == output


def test_the_protocol_page_names_every_method_and_error():
    assert [name for name in [*SessionsConsumer.methods, *HTTP_STATUS] if f"`{name}`" not in PROTOCOL] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
