import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from urllib.error import HTTPError

import pytest
from elitea_policy.control import ControlClient
from playwright.sync_api import expect

TABS = ["Kill switch", "Approvals", "Agents", "Runs", "Policy", "Audit"]
KEY = "AKIA" + "FAKE" * 4
HTML = '"><img src=x onerror=alert(1)><b>bold</b>'


def go_to(page, tab):
    page.get_by_role("navigation", name="Pages").get_by_role("link", name=tab).click()


def press(scope, button):
    scope.get_by_role("button", name=button, exact=True).click()


def open_run(page, agent, state):
    go_to(page, "Runs")
    row = page.get_by_role("row").filter(has_text=agent).filter(has_text=state)
    row.get_by_role("link").click()


def refund_card(page):
    go_to(page, "Approvals")
    return page.get_by_role("article").filter(has_text="INV-2041")


def send_when_approved(server, arguments):
    """A worker that waits for a decision, and returns what it then sends."""
    worker = ControlClient(server.url, server.token("bot", "worker", 7), project_id=7)
    run = worker.start_run(tier="high", agent_id=31, name="Support desk")
    pause = run.before_tool("c1", "slack", "send_message", arguments)
    assert worker.decision(run, pause) is None

    def go_on():
        answer = worker.decision(run, pause, wait=60)
        step = run.resume(pause.pause_id, answer, arguments, claim=worker.claim)
        sent = step.arguments if step.kind == "proceed" else step.message
        worker.end(run)
        return sent

    return ThreadPoolExecutor(1).submit(go_on)


def test_an_agent_is_stopped_and_resumed(server, sign_in):
    worker = server.token("bot", "worker", 7)
    run = server.api(worker, "runs", {"agent_id": 31})
    page = sign_in(server.console, server.token("one", project=7))
    go_to(page, "Agents")
    page.get_by_label("Reason").fill("Sends duplicates")
    press(page, "Stop")
    expect(page.get_by_text("Agent stopped")).to_be_visible()
    assert server.api(worker, "runs", below=f"/{run['run_id']}")["state"] == "cancelled"
    with pytest.raises(HTTPError, match="409"):
        server.api(worker, "runs", {"agent_id": 31})

    press(page, "Resume")
    expect(page.get_by_text("Active", exact=True)).to_be_visible()
    assert server.api(worker, "runs", {"agent_id": 31})["state"] == "running"
    go_to(page, "Kill switch")
    expect(page.get_by_role("table")).to_contain_text("Sends duplicates")


def test_the_platform_stops_only_when_stop_is_typed(server, sign_in):
    page = sign_in(server.console, server.token("one"))
    page.get_by_label("What to stop").select_option("platform")
    page.get_by_label("Reason").fill("Leaked key")
    page.get_by_label("Who can resume").select_option("two_person")
    press(page, "Suspend")
    expect(page.get_by_role("alert")).to_contain_text("Nothing was stopped")
    page.get_by_label("Type STOP").fill("STOP")
    press(page, "Suspend")
    card = page.get_by_role("article")
    expect(card).to_contain_text("The whole platform")
    expect(card).to_contain_text("Leaked key")
    expect(card.get_by_role("button")).to_have_count(0)


def test_two_people_resume_a_critical_agent_that_the_breaker_stopped(demo, sign_in):
    console, one, two = demo
    first = sign_in(console, one)
    card = first.get_by_role("article")
    expect(card).to_contain_text("tool failure streak")
    expect(card).to_contain_text("6 consecutive failures, against a limit of 5")
    expect(first.get_by_role("table")).not_to_contain_text("Agent 34")
    press(card, "Approve resume (1 of 2)")
    expect(card).to_contain_text("admin-1 has approved")
    expect(card.get_by_role("button")).to_have_count(0)

    second = sign_in(console, two)
    press(second, "Resume")
    expect(second.get_by_text("Nothing is suspended")).to_be_visible()
    expect(second.get_by_role("row", name="Agent 34")).to_contain_text("admin-1 and admin-2")


def test_the_list_refreshes_keeps_typing_and_says_when_it_cannot(server, sign_in):
    token = server.token("one")
    server.api(token, "execution_suspensions", {"scope": "project", "reason": "first"})
    page = sign_in(server.console, token)
    page.get_by_label("Why it is safe").fill("half a sent")
    second = {"scope": "agent", "application_id": 5, "reason": "second"}
    server.api(token, "execution_suspensions", second)
    page.clock.run_for(10_000)
    expect(page.get_by_role("article")).to_have_count(2)
    expect(page.get_by_label("Why it is safe").last).to_have_value("half a sent")
    expect(page.get_by_label("Why it is safe").last).to_be_focused()
    page.context.set_offline(True)
    page.clock.run_for(10_000)
    expect(page.get_by_role("alert")).to_contain_text("could not be refreshed")


def test_an_approved_python_worker_goes_on(server, sign_in):
    sent = send_when_approved(server, {"message": f"key {KEY}\u202e", "n": 1})
    page = sign_in(server.console, server.token("one", "editor", 7))
    card = page.get_by_role("article")
    expect(card).to_contain_text("The high tier gates this external_send tool")
    expect(card).to_contain_text("Support desk")
    expect(card).to_contain_text("key [REDACTED:aws-access-key-id]⟨U+202E⟩")
    assert KEY not in page.content()
    assert not sent.done()
    press(card, "Approve")
    assert sent.result(60)["message"].startswith(f"key {KEY}")


def test_an_edit_reaches_the_worker_and_is_never_dropped(server, sign_in):
    sent = send_when_approved(server, {"channel": "#all", "token": KEY})
    page = sign_in(server.console, server.token("one", "editor", 7))
    page.get_by_text("Edit the arguments").click()
    patch = page.get_by_label("Only the arguments to change")
    for typed, button in [
        ("{channel", "Run with these changes"),
        ('{"channel": "#ops"}', "Approve"),
    ]:
        patch.fill(typed)
        press(page, button)
        expect(page.get_by_role("alert")).to_contain_text("not applied")
        expect(patch).to_have_value(typed)
    press(page, "Run with these changes")
    assert sent.result(60) == {"channel": "#ops", "token": KEY}


def test_a_rejection_reaches_the_model_with_its_comment(server, sign_in):
    sent = send_when_approved(server, {})
    page = sign_in(server.console, server.token("one", "editor", 7))
    page.get_by_label("Comment for the model").fill("Wrong channel")
    press(page, "Reject")
    assert sent.result(60).endswith("Wrong channel")


def test_a_late_decision_is_told_who_won(demo, sign_in):
    console, *tokens = demo
    first, late = (refund_card(sign_in(console, token)) for token in tokens)
    press(first, "Reject")
    expect(first).to_have_count(0)
    press(late, "Approve")
    expect(late.page.get_by_role("alert")).to_contain_text("already rejected by admin-1")


def test_the_evidence_of_runs_and_policies_is_shown(demo, sign_in):
    page = sign_in(*demo[:2])
    main = page.get_by_role("main")
    open_run(page, "#31", "succeeded")
    expect(main).to_contain_text("1 of 2 sources cited; 1 of 2 statements without a citation")
    expect(main).to_contain_text("2 of 40")
    expect(page.get_by_role("row", name="no-secrets").last).to_be_visible()
    expect(main).to_contain_text("aws-access-key-id")
    open_run(page, "#33", "reached max_tool_calls")
    press(page, "Allow the next run past this cap")
    expect(main).to_contain_text("admin-1 allowed the next run twice its max_tool_calls")
    go_to(page, "Policy")
    expect(page.get_by_role("row", name="max_wall_seconds")).to_contain_text("looser")
    expect(page.get_by_role("row", name="max_spend")).to_contain_text("tighter")
    go_to(page, "Audit")
    page.get_by_role("link", name="Project 7").click()
    expect(main).to_contain_text("The chain verifies")
    expect(main).to_contain_text("agent.cap.override.granted")


def test_a_changed_audit_event_shows_as_a_broken_chain(server, sign_in):
    token = server.token("one", project=7)
    server.api(token, "execution_suspensions", {"scope": "project", "reason": "drill"})
    with sqlite3.connect(next(server.folder.glob("*.db"))) as database:
        triggers = "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        for (trigger,) in database.execute(triggers).fetchall():
            database.execute(f"DROP TRIGGER {trigger}")
        database.execute("UPDATE audit_events SET event = replace(event, 'created', 'removed')")
    page = sign_in(server.console, token)
    go_to(page, "Audit")
    expect(page.get_by_role("alert")).to_contain_text("The chain is broken")


def test_html_in_names_reasons_and_arguments_stays_text(server, sign_in):
    token = server.token(HTML)
    sent = send_when_approved(server, {HTML: HTML})
    server.api(token, "agent_registry", {"name": HTML}, method="PUT", below="/31")
    stop = {"scope": "agent", "application_id": 5, "reason": HTML}
    server.api(token, "execution_suspensions", stop)
    page = sign_in(server.console, token)
    for tab in ["Kill switch", "Agents", "Approvals"]:
        go_to(page, tab)
        expect(page.get_by_role("main")).to_contain_text(HTML)
        expect(page.locator("img, b")).to_have_count(0)
    press(page, "Approve")
    assert sent.result(60) == {HTML: HTML}


def test_the_session_is_guarded(server, sign_in):
    expect(sign_in(server.console, "ept_wrong").get_by_role("alert")).to_contain_text("unknown")
    token = server.token("one")
    page = sign_in(server.console, token)
    (cookie,) = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"]) == (True, "Strict")
    assert token not in page.content()
    assert "default-src 'none'" in page.reload().headers["content-security-policy"]

    def post(path, fields, **headers):
        return page.request.post(f"{server.console}/{path}", form=fields, headers=headers).status

    stop = {"scope": "project", "project": 7, "reason": "forged"}
    ours = {"form_token": page.locator("[name=form_token]").first.input_value()}
    elsewhere = {"Origin": "http://127.0.0.1:1"}
    assert post("kill-switch", stop) == 403
    assert post("kill-switch", {**stop, "form_token": "guess"}) == 403
    assert post("kill-switch", stop | ours, **elsewhere) == 403
    assert post("sign-in", {"token": token}, **elsewhere) == 403
    assert server.api(token, "execution_suspensions")["suspensions"] == []
    assert post("kill-switch", stop | ours) == 200

    other = sign_in(server.console, token)
    press(page, "Sign out")
    assert page.context.cookies() == []
    server.command("token", "revoke", "1")
    other.reload()
    expect(other.get_by_label("API token")).to_be_visible()


def test_a_role_gets_only_what_the_api_gives_it(server, sign_in):
    sent = send_when_approved(server, {})
    (pause,) = server.api(server.token("one"), "approvals")["approvals"]
    decision = {
        "project": 7,
        "run": pause["run_id"],
        "pause": pause["pause_id"],
        "action": "approve",
    }
    for role, project in [("viewer", 7), ("worker", 7), ("editor", 8)]:
        page = sign_in(server.console, server.token(role, role, project))
        expect(page.get_by_role("main").get_by_role("button")).to_have_count(0)
        ours = {"form_token": page.locator("[name=form_token]").input_value()}
        assert page.request.post(f"{server.console}/approvals", form=decision | ours).status == 403
        for path in [
            "kill-switch",
            "policy",
            "runs?project=9",
            "agents?project=9",
            "audit?project=9",
        ]:
            assert page.goto(f"{server.console}/{path}").status == 403
    assert not sent.done()


@pytest.mark.parametrize("width", [1200, 375])
@pytest.mark.parametrize("content", ["empty", "full"])
def test_every_page_fits_the_screen(content, width, request, sign_in):
    """Set CONSOLE_SCREENSHOTS to a folder to keep a picture of each."""
    if content == "full":
        page = sign_in(*request.getfixturevalue("demo")[:2])
    else:
        server = request.getfixturevalue("server")
        page = sign_in(server.console, server.token("one"))
    page.set_viewport_size({"width": width, "height": 500})

    def look(name):
        page.wait_for_load_state()
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        if folder := os.environ.get("CONSOLE_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/{content}-{width}-{name}.png", full_page=True)

    for tab in TABS:
        go_to(page, tab)
        expect(page).to_have_title(f"{tab} · elitea-policy")
        if (tab, content) == ("Audit", "full"):
            page.get_by_role("link", name="Project 7").click()
        look(tab.lower().replace(" ", "-"))
    if content == "full":
        open_run(page, "#31", "succeeded")
        look("run")
    press(page, "Sign out")
    look("sign-in")
