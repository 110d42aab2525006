"""Nothing is lost, doubled or reordered on the way to and from the page."""

import re
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.browser.relay import Relay
from tests.browser.support import (
    COMPLETE,
    address,
    approval,
    button,
    composer,
    delta,
    next_prompt,
    say,
    start,
    stop_clock,
    text,
)

NETWORK_ERRORS = "net::ERR_|WebSocket connection"


def numbers(first, last):
    return " ".join(map(str, range(first, last + 1)))


def count(session, first, last):
    session.publish(*(delta(f"{number} ") for number in range(first, last + 1)))


def answer(page):
    return page.locator("[data-role=assistant] .prose")


@pytest.fixture
def relay(server):
    with Relay(urlsplit(server.url).port) as relay:
        yield relay


def test_a_stalled_socket_is_noticed_and_every_event_comes_once(open_page, user, session, relay, problems):
    problems.allow(NETWORK_ERRORS)
    session.start_turn("Go")
    count(session, 1, 3)
    page = open_page(user, f"{relay.url}{address(session)}")
    page.clock.install()
    expect(answer(page)).to_have_text("1 2 3")

    relay.stall()
    session.publish(text(""), *(text(f"Line {number}", isIntermediate=True) for number in range(2000)))
    count(session, 4, 6)
    page.clock.fast_forward(29_000)
    expect(page.get_by_role("status")).to_contain_text("Reconnecting")
    expect(page.get_by_role("navigation")).to_contain_text("Not live")

    relay.resume()
    lines = [f"Line {number}" for number in range(2000)]
    expect(answer(page)).to_have_text(["1 2 3", *lines[-10:], "4 5 6"])
    expect(page.get_by_role("status")).to_be_empty()
    page.get_by_role("button", name="2,000 steps").click()
    expect(answer(page).nth(1)).to_have_text("Line 0")
    unfolded = answer(page).all_text_contents()[1:]
    assert 20 < len(unfolded) < 200
    assert unfolded == lines[: len(unfolded)]


def test_a_stream_stays_unbroken_through_reload_a_second_device_and_stop(open_page, user, session):
    session.start_turn("Count")
    laptop = open_page(user, address(session))
    count(session, 1, 200)
    expect(answer(laptop)).to_have_text(numbers(1, 200))
    laptop.reload()
    count(session, 201, 300)
    expect(answer(laptop)).to_have_text(numbers(1, 300))
    phone = open_page(user, address(session))
    count(session, 301, 400)
    expect(answer(phone)).to_have_text(numbers(1, 400))

    button(phone, "Stop").click()
    expect(laptop.get_by_role("log")).to_contain_text("Response interrupted")
    count(session, 401, 500)
    phone.reload()
    for page in (laptop, phone):
        expect(answer(page)).to_have_text(numbers(1, 400))


def test_the_page_outlives_a_crash_of_the_server(open_page, own_server, problems):
    problems.allow(NETWORK_ERRORS)
    user = own_server.user()
    session = user.new_session()
    session.start_turn("Count")
    page = open_page(user, own_server.url + address(session))
    count(session, 1, 5)
    expect(answer(page)).to_have_text(numbers(1, 5))

    own_server.kill()
    say(page, "first")
    say(page, "second")
    expect(page.get_by_text("Not sent")).to_have_count(2)
    own_server.start()
    count(session, 6, 9)
    expect(answer(page)).to_have_text(numbers(1, 9))
    expect(page.get_by_text("Queued", exact=True)).to_have_count(2)
    assert [message["content"] for message in session.snapshot()["queue"]] == ["first", "second"]


def test_a_send_that_fails_survives_a_reload_and_arrives_once(open_page, user, session, problems):
    problems.allow(NETWORK_ERRORS)
    page = open_page(user, address(session))
    log = page.get_by_role("log")
    page.route("**/messages/", lambda route: route.abort())
    say(page, "yes")
    expect(log).to_contain_text("Not sent")
    page.reload()
    page.unroute("**/messages/")

    # This time it arrives, and only the answer is lost.
    page.route("**/messages/", lambda route: (route.fetch(), route.abort()), times=1)
    button(log, "Retry").click()
    expect(log).to_contain_text("this session has no agent")
    say(page, "yes")
    expect(log.get_by_text("this session has no agent")).to_have_count(2)
    page.reload()
    expect(log.get_by_text("yes", exact=True)).to_have_count(2)
    assert len(session.snapshot()["queue"]) == 2


@pytest.mark.parametrize(("status", "code"), [(503, "unavailable"), (429, "rate_limited")])
def test_a_send_to_a_busy_server_goes_again_and_is_not_overtaken(
    open_page, user, session, problems, status, code
):
    problems.allow(str(status))
    page = open_page(user, address(session))
    log = page.get_by_role("log")

    is_busy = True

    def refuse(route):
        route.fulfill(status=status, json={"code": code, "message": "Busy."})

    page.route("**/messages/", lambda route: refuse(route) if is_busy else route.continue_())
    say(page, "first")
    expect(log).to_contain_text("Not sent")
    is_busy = False
    say(page, "second")
    expect(log.get_by_text("this session has no agent")).to_have_count(2)

    page.route("**/messages/", refuse, times=1)
    say(page, "third")
    expect(log.get_by_text("this session has no agent")).to_have_count(3)
    assert [message["content"] for message in session.snapshot()["queue"]] == ["first", "second", "third"]


def test_one_answer_to_an_approval_wins_and_both_devices_see_whose(open_page, user, session, problems):
    problems.allow("409")
    session.start_turn("Clean up")
    session.publish(start("call", command="rm -r build"), approval("ask", "rm -r build", toolUseId="call"))
    laptop, phone = open_page(user, address(session)), open_page(user, address(session))
    laptop.reload()

    # The phone's answer is on its way when the laptop's arrives.
    held = []
    phone.route("**/commands/", lambda route: held.append(route))
    with phone.expect_request("**/commands/"):
        button(phone, "Deny").click()
    button(laptop, "Allow").click()
    for page in (laptop, phone):
        expect(page.get_by_role("log")).to_contain_text(f"Allowed by {user.name}")
        expect(button(page, "Deny")).to_be_hidden()
    stop_clock(phone)
    held[0].continue_()
    expect(phone.get_by_role("alert")).to_contain_text(f"already answered by {user.name}")


def test_the_queue_is_edited_cancelled_held_and_released(open_page, user, session):
    session.start_turn("Go")
    page = open_page(user, address(session))
    for prompt in ("one", "two"):
        say(page, prompt)
    waiting = page.locator(".pending")
    expect(waiting).to_have_text([re.compile("one.*Queued"), re.compile("two.*Queued")])
    button(waiting.filter(has_text="one"), "Cancel").click()
    expect(waiting).to_have_text([re.compile("two.*Queued")])
    button(waiting.filter(has_text="two"), "Edit").click()
    page.get_by_role("dialog").get_by_role("textbox").fill("three")
    button(page, "Save").click()
    expect(waiting).to_have_text([re.compile("three.*Queued")])
    # A session with no runner has declared no way to steer.
    expect(button(waiting, "Steer")).to_be_hidden()

    button(page, "Stop").click()
    expect(waiting).to_contain_text("On hold")
    button(waiting, "Run").click()
    expect(waiting).not_to_contain_text("On hold")
    assert next_prompt(session) == "three"
    session.publish(text("Done."), COMPLETE)
    expect(page.locator(".bubble")).to_have_text(["Go", "three"])


def test_a_draft_survives_a_reload_and_stays_with_its_session(open_page, user, session):
    other = user.new_session(name="Another")
    page = open_page(user, address(session))
    composer(page).fill("Half a thought")
    page.reload()
    expect(composer(page)).to_have_value("Half a thought")
    page.get_by_role("link", name="Another").click()
    expect(page).to_have_url(re.compile(other.id))
    expect(composer(page)).to_have_value("")
    page.go_back()
    expect(composer(page)).to_have_value("Half a thought")


def test_enter_that_confirms_a_candidate_sends_nothing(open_page, user, session):
    page = open_page(user, address(session))
    field = composer(page)
    field.fill("先备份")
    field.dispatch_event("keydown", {"key": "Enter", "isComposing": True})
    field.dispatch_event("compositionend")
    field.dispatch_event("keydown", {"key": "Enter", "keyCode": 229})
    field.press("Shift+Enter")
    field.press_sequentially("ok")
    field.press("Enter")
    assert next_prompt(session) == "先备份\nok"
