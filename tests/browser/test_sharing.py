"""Ways in and out: the share link, other addresses, search, import and export."""

import re

from playwright.sync_api import expect

from tests.browser.support import (
    LAN_NAME,
    address,
    assert_accessible,
    button,
    choose,
    composer,
    play,
    result,
    say,
    start,
    text,
)
from tests.support.programs import wait_until


def test_a_share_link_shows_answers_live_until_it_is_revoked(open_page, user, session):
    play(session, "First", start("call", command="cat .env"), result("call", "secret"), text("One."))
    page = open_page(user, address(session))
    button(page, "Share").click()
    button(page, "Create a link").click()
    link = page.get_by_role("textbox", name="Link").input_value()

    visitor = open_page(None, link)
    log = visitor.get_by_role("log")
    expect(log).to_contain_text("One.")
    play(session, "Second", text("Two."))
    expect(log.locator(".bubble, .prose")).to_have_text(["First", "One.", "Second", "Two."])
    expect(log).not_to_contain_text(".env")
    expect(visitor.get_by_role("button")).to_have_count(4)  # Copy, and nothing else
    assert_accessible(visitor)

    button(page, "Revoke the link").click()
    expect(visitor.get_by_role("heading", name="This link no longer works")).to_be_visible()
    assert visitor.request.get(link).status == 404


def test_the_page_needs_a_login_and_has_a_strict_policy(open_page, user):
    assert "/login/" in open_page().url
    policy = open_page(user).reload().headers["content-security-policy"]
    assert "default-src 'self'" in policy
    assert "unsafe" not in policy


def test_a_teammate_watches_an_agent_that_is_not_shared(open_page, server, user, demo_agent):
    session = user.new_session(connection="demo")
    session.send("approval")
    page = open_page(server.user().join(session["workspaceId"]), address(session))
    expect(page.get_by_role("log")).to_contain_text("Only the agent's owner can answer.")
    expect(composer(page)).to_be_hidden()
    button(page, "Stop").click()
    expect(page.get_by_role("log")).to_contain_text("Response interrupted")


def test_send_and_copy_work_over_plain_http_under_a_lan_name_and_a_prefix(open_page, make_server):
    server = make_server()
    base = server.environment["CRAFT_PUBLIC_URL"] = f"http://{LAN_NAME}:{server.port}/agents"
    server.start()
    page = open_page(None, server.craft("adduser", "teammate").stdout.split()[-1])
    assert page.evaluate("[crypto.randomUUID, navigator.clipboard]") == [None, None]

    say(page, "Over the LAN")
    log = page.get_by_role("log")
    expect(log).to_contain_text("this session has no agent")
    expect(page).to_have_url(re.compile(f"^{base}/sessions/"))
    button(page, "Share").click()
    button(page, "Create a link").click()
    button(page, "Copy link").click()
    page.keyboard.press("Escape")
    composer(page).press("ControlOrMeta+v")
    expect(composer(page)).to_have_value(re.compile(f"^{base}/share/"))
    page.goto(composer(page).input_value())
    expect(page.get_by_role("heading", name="Over the LAN")).to_be_visible()


def test_search_shows_snippets_and_jumps_to_the_message(open_page, user, session):
    filler = [text(f"Answer {number}. {'filler ' * 150}") for number in range(400)]
    steps = [event for n in range(9) for event in (start(f"c{n}", command="ls"), result(f"c{n}", "ok"))]
    found = [
        start("agent", "Agent"),
        text("😀 请修复redis连接超时", parentToolUseId="agent"),
        result("agent", "ok"),
    ]
    play(session, "Begin", *filler[:50], *found, *steps, *filler[50:])
    page = open_page(user)
    button(page, "Account: " + user.name).wait_for()
    wait_until(lambda: user.get("/api/search/", q="超时")["results"])
    page.keyboard.press("ControlOrMeta+k")
    page.get_by_role("combobox").fill("超时")
    expect(page.get_by_role("option").locator("mark")).to_have_text("超时")
    assert_accessible(page)
    page.keyboard.press("Enter")

    log = page.get_by_role("log")
    expect(log.get_by_text("请修复redis连接超时")).to_be_in_viewport()
    button(page, "Jump to latest").click()
    expect(log.get_by_text("Answer 399.")).to_be_in_viewport()


def test_an_export_imports_again_and_bad_lines_are_named(open_page, server, user, session, tmp_path):
    play(session, "Remember this", text("Remembered."))
    page = open_page(user, address(session))
    with page.expect_download() as download:
        choose(page, "More actions", "Export", "Craft Agents")
    exported = tmp_path / "history" / "one" / "session.jsonl"
    exported.parent.mkdir(parents=True)
    exported.write_bytes(download.value.path().read_bytes() + b'{"torn')

    page = open_page(server.user())
    page.get_by_role("button", name="Import transcripts").click()
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "history")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text(re.compile(r"2 new messages.*session\.jsonl:4"))
    assert_accessible(page)
    page.get_by_label("Choose files").set_input_files(exported)
    expect(dialog).to_contain_text("0 new messages")
    dialog.get_by_role("link", name="Remember this").click()
    expect(page.get_by_role("log")).to_contain_text("Remembered.")
