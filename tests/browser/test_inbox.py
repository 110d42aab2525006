"""The list of sessions, and what is done to a session as a whole."""

import re

from playwright.sync_api import expect

from sessions_app.models import Viewer
from tests.browser.support import (
    COMPLETE,
    PHONE,
    address,
    approval,
    assert_accessible,
    button,
    choose,
    composer,
    play,
    text,
    wait_until_live,
)
from tests.support.programs import wait_until

SET_HIDDEN = """(hidden) => {
    Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
    document.dispatchEvent(new Event("visibilitychange"));
}"""


def names(page):
    return page.locator(".session-name")


def show(page, view):
    page.get_by_role("navigation").get_by_role("button", name=view).click()


def test_views_and_filters_follow_the_sessions_live(page, user):
    expect(page.get_by_role("heading", name="No sessions yet")).to_be_visible()
    user.new_session(name="Old").command("archive")
    user.new_session(name="Marked", isFlagged=True, labels=["bug"], projectId="shop", sessionStatus="done")
    play(user.new_session(name="Answered"), "Go", text("Done."))
    asking = user.new_session(name="Asking")
    asking.start_turn("Go")
    asking.publish(approval("ask", "ls"))
    expect(names(page)).to_have_text(["Asking", "Answered", "Marked"])
    expect(page).to_have_title("(1) Craft Sessions")
    assert_accessible(page)

    views = {"Unread": "Answered", "Flagged": "Marked", "Archived": "Old", "bug": "Marked", "shop": "Marked"}
    for view, name in (views | {"Needs you": "Asking", "Running": "Asking"}).items():
        show(page, view)
        expect(names(page)).to_have_text([name])
    asking.publish(COMPLETE)
    expect(page.get_by_role("heading", name="Nothing is running")).to_be_visible()

    show(page, "Inbox")
    choose(page, "Filter", "Status", "Done")
    expect(names(page)).to_have_text(["Marked"])
    button(page, "Mark all as read").click()
    expect(page).to_have_title("Craft Sessions")


def test_a_long_list_pages_in_and_a_view_finds_old_sessions(open_page, user):
    for number in range(130):
        user.new_session(name=f"Session {number}", isFlagged=number == 0)
    page = open_page(user)
    expect(names(page).first).to_have_text("Session 129")
    show(page, "Flagged")
    expect(names(page)).to_have_text(["Session 0"])
    show(page, "Inbox")
    expect(names(page).first).to_have_text("Session 129")
    while (shown := names(page).count()) < 130:
        names(page).last.scroll_into_view_if_needed()
        expect(names(page)).not_to_have_count(shown)
    assert sorted(names(page).all_inner_texts()) == sorted(f"Session {number}" for number in range(130))


def test_reading_clears_my_devices_only_and_not_from_a_hidden_tab(open_page, server, user, session):
    teammate = server.user().join(session["workspaceId"])
    laptop = open_page(user)
    phone = open_page(user, address(session), viewport=PHONE)
    viewers = Viewer.objects.filter(session_id=session.id)
    wait_until(viewers.exists)
    phone.evaluate(SET_HIDDEN, True)
    wait_until(lambda: not viewers.exists())

    play(session, "Go", text("Done."))
    unread = laptop.get_by_role("img", name="Unread")
    expect(phone.get_by_role("log")).to_contain_text("Done.")
    expect(unread).to_be_visible()
    phone.evaluate(SET_HIDDEN, False)
    expect(unread).to_be_hidden()
    assert teammate.get(session.path)["hasUnread"]


def test_notifications_are_opt_in(open_page, user, session):
    page = open_page(user, permissions=["notifications"])
    page.evaluate(
        """() => {
            window.raised = [];
            window.Notification = class extends Notification {
                constructor(title, { body }) { super(title); raised.push(`${title}: ${body}`); }
            };
        }"""
    )
    expect(names(page)).to_have_count(1)
    play(session, "Report", text("First."))
    expect(page.get_by_role("link", name=re.compile(r"First\..*Unread"))).to_be_visible()
    expect(page).to_have_title("(1) Craft Sessions")
    choose(page, "Account", "Notifications")
    page.wait_for_function("() => Object.entries(localStorage).flat().includes('true')")
    play(session, "Again", text("Second."))
    page.wait_for_function("() => raised.length")
    assert page.evaluate("raised") == ["Report: Second."]


def test_a_session_is_renamed_marked_sorted_and_deleted(open_page, user, session):
    page, other = open_page(user, address(session)), open_page(user, address(session))
    wait_until_live(other, session)
    choose(page, "More actions", "Rename")
    page.get_by_role("textbox", name="Name").fill("Release notes")
    assert_accessible(page)
    page.keyboard.press("Enter")
    expect(other.get_by_role("heading", level=1)).to_have_text("Release notes")

    button(page, "Flag").click()
    expect(button(other, "Flag")).to_have_attribute("aria-pressed", "true")
    choose(page, "Status: Todo", "Done")
    expect(button(other, "Status: Done")).to_be_visible()
    for submenu, item, name in [("Labels", "New label", "docs"), ("Project", "New project", "site")]:
        choose(page, "More actions", submenu, item)
        page.get_by_role("textbox", name="Name").fill(name)
        button(page, "Save").click()
        expect(button(other.get_by_role("navigation"), name)).to_be_visible()
    choose(page, "More actions", "Archive")
    expect(names(other)).to_have_count(0)
    wanted = {"isFlagged": True, "sessionStatus": "done", "labels": ["docs"], "projectId": "site"}
    assert wanted.items() <= session.current().items()

    choose(page, "More actions", "Delete")
    button(page.get_by_role("dialog"), "Delete").click()
    expect(other.get_by_role("heading", name="This session was deleted")).to_be_visible()
    other.reload()
    expect(other.get_by_role("heading", name="Session not found")).to_be_visible()
    expect(page).not_to_have_url(re.compile(session.id))


def test_the_keyboard_alone_gets_around(open_page, user):
    older, newer = user.new_session(name="Older"), user.new_session(name="Newer")
    play(older, "Go", text("Done."))
    play(newer, "Go", text("Done."))
    page = open_page(user, address(newer))
    title = page.get_by_role("heading", level=1)
    unread = page.get_by_role("link", name=re.compile("Older.*Unread"))
    expect(button(page, f"Workspace: {user.name}")).to_be_visible()
    expect(names(page)).to_have_count(2)
    expect(unread).to_be_visible()
    page.keyboard.press("j")
    expect(title).to_have_text("Older")
    expect(unread).to_be_hidden()
    expect(composer(page)).to_be_visible()
    page.keyboard.press("f")
    wait_until(lambda: older.current()["isFlagged"])
    page.keyboard.press("r")
    page.keyboard.type("jfk")
    expect(composer(page)).to_have_value("jfk")
    page.keyboard.press("Escape")
    page.keyboard.press("u")
    expect(unread).to_be_visible()

    button(page, "Filter").press("Enter")
    expect(page.get_by_role("menuitem", name="Status")).to_be_focused()
    page.keyboard.press("Enter")
    expect(page.get_by_role("menuitemcheckbox").first).to_be_focused()
    page.keyboard.press("ArrowUp")
    expect(page.get_by_role("menuitemcheckbox").last).to_be_focused()
    assert_accessible(page)
    page.keyboard.press("Escape")
    page.keyboard.press("?")
    expect(page.get_by_role("dialog", name="Keyboard shortcuts")).to_be_visible()


def test_workspaces_keep_their_sessions_apart(open_page, user):
    personal = user.new_session(name="Mine")
    page = open_page(user)
    choose(page, f"Workspace: {user.name}", "New workspace")
    page.get_by_role("textbox", name="Name").fill("Team")
    button(page, "Save").click()
    expect(button(page, "Workspace: Team")).to_be_visible()
    expect(names(page)).to_have_count(0)
    composer(page).fill("Ours")
    button(page, "Send").click()
    expect(page.get_by_role("log")).to_contain_text("this session has no agent")
    page.reload()
    expect(names(page)).to_have_text(["Ours"])
    page.goto(user.server.url + address(personal))
    expect(names(page)).to_have_text(["Mine"])


def test_a_phone_shows_one_pane_and_remembers_language_and_theme(open_page, user, session):
    session.command("rename", name="Report")
    page = open_page(user, viewport=PHONE)
    expect(names(page)).to_be_visible()
    expect(composer(page)).to_be_hidden()
    names(page).click()
    expect(composer(page)).to_be_visible()
    expect(names(page)).to_be_hidden()
    page.get_by_role("link", name="Back to the list").click()

    button(page, "Views and settings").click()
    choose(page, "Account", "Theme", "Dark")
    choose(page, "Account", "Language", "简体中文")
    expect(page.get_by_role("heading", name="收件箱")).to_be_visible()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")
    button(page, "视图与设置").click()
    assert_accessible(page)


def test_signing_out_leaves_no_draft_and_sends_other_tabs_to_the_login(page, problems):
    problems.allow("40[13]|WebSocket connection")
    other = page.context.new_page()
    other.goto(page.url)
    composer(other).wait_for()
    composer(page).fill("Private")
    choose(page, "Account", "Sign out")
    for tab in (page, other):
        expect(tab).to_have_url(re.compile("/login/"))
    assert "Private" not in page.evaluate("JSON.stringify(localStorage)")
