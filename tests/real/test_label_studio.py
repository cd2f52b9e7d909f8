import os
import socket
from pathlib import Path

import httpx
import pandas as pd
import psutil
import pytest
from door_kit import add_sets, comparing
from kit import AWKWARD, configure, dump, edit, refused, run
from loopback import serve
from playwright.sync_api import expect
from studio_accounts import results, same

from empdata.annotate.platforms.label_studio import pull as pulling
from empdata.annotate.platforms.label_studio.server import Server

PROTOCOL = "protocols/empathic-similarity.yaml"


@pytest.fixture
def pushed(prepared, server, accounts):
    """A project's number and its six tasks' numbers."""
    prepared.sample_pairs(6)
    project = run("push", "label-studio")["project"]
    return project, [task["id"] for task in tasks_of(accounts[0], project)]


def tasks_of(account, project):
    return account.call("GET", f"/api/tasks/?project={project}")["tasks"]


def pull():
    return {
        key: count for key, count in run("pull", "label-studio").items() if count and key not in ("notes", "judgments")
    }


def empathy(workspace):
    return sorted(workspace.sql("SELECT value FROM current_judgments WHERE question = 'empathy'")["value"])


def test_the_server_is_on_loopback_needs_an_invite_and_leaves_no_token_with_us(host):
    own = Server(host.path / ".studio")
    listening = [one.laddr.ip for one in own.running().process.net_connections() if one.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1"]
    with httpx.Client(base_url=own.running().url, trust_env=False) as http:
        http.get("/user/signup/")
        form = {"email": "x@example.org", "password": "long-enough-1", "csrfmiddlewaretoken": http.cookies["csrftoken"]}
        assert http.post("/user/signup/", data=form).status_code == 403
    holders = [
        path.name for path in host.path.rglob("*") if path.is_file() and own.token().encode() in path.read_bytes()
    ]
    assert all(name.startswith("label_studio.sqlite3") for name in holders)
    assert host.studio_up().attrs["url"] == own.running().url


def test_a_restart_on_a_taken_port_moves_and_keeps_the_data(host, accounts):
    before = host.studio_status().attrs
    port = httpx.URL(before["url"]).port
    assert host.studio_down().attrs["stopped"]
    assert not host.studio_status().attrs["running"]
    try:
        with socket.create_server(("127.0.0.1", port)):
            after = host.studio_up(port=port).attrs
        assert after["url"] != before["url"]
        assert after["invite"].split("=")[1] == before["invite"].split("=")[1]
    finally:
        host.studio_down()
        host.studio_up(port=port)


def test_a_task_holds_nothing_that_could_bias_a_rater(pushed, accounts):
    assert set(tasks_of(accounts[0], pushed[0])[0]["data"]) == {"item", "shown_a", "shown_b", "text_a", "text_b"}


def test_a_dry_run_sends_nothing_and_a_top_up_sends_only_the_new_pairs(prepared, pushed, accounts):
    prepared.sample_pairs(10)
    assert run("push", "label-studio", "--dry-run")["would_push"] == 4
    assert len(tasks_of(accounts[0], pushed[0])) == 6
    again = run("push", "label-studio")
    assert (again["pushed"], again["project"], again["notes"]) == (4, pushed[0], [])


def test_every_odd_answer_is_kept_and_only_sound_ones_count(prepared, pushed, accounts, monkeypatch):
    # With no overlap in time, a change is seen only if the server really marks its task as changed.
    monkeypatch.setattr(pulling, "_OVERLAP", pulling.timedelta(0))
    (ann, bo, cy), tasks = accounts, pushed[1]
    edited, tampered, deleted = ann.rate(tasks[0], same(1)), ann.rate(tasks[1], same(1)), ann.rate(tasks[2], same(1))
    for account in (ann, ann, bo, cy):
        account.rate(tasks[3], same(2))
    bo.rate(tasks[4], same(9))
    cy.rate(tasks[4], same(2, explanation="  "))
    ann.rate(tasks[4], {})
    bo.rate(tasks[5], {}, was_cancelled=True)
    assert pull() == {"accepted": 5, "set_aside": 5, "skipped": 1}

    ann.call("PATCH", f"/api/annotations/{edited}/", json={"result": results(same(4))})
    bo.call("PATCH", f"/api/annotations/{tampered}/", json={"result": results(same(3))})
    bo.call("DELETE", f"/api/annotations/{deleted}/")
    assert pull() == {"edited": 1, "set_aside": 1, "deleted": 1}
    bo.call("DELETE", f"/api/tasks/{tasks[0]}/")
    assert pull() == {"deleted": 1}
    assert pull() == {}
    assert empathy(prepared) == ["1", "1", "2", "2", "4"]
    assert run("push", "label-studio")["pushed"] == 1


def test_an_answer_posted_for_a_rater_is_theirs(prepared, pushed, accounts):
    author = accounts[1].call("GET", "/api/current-user/whoami")["id"]
    accounts[0].rate(pushed[1][0], same(2), completed_by=author)
    assert pull() == {"accepted": 1}
    assert run("sql", "SELECT account FROM rater_accounts") == [{"account": accounts[1].email}]


@pytest.mark.parametrize("lost", ["/api/projects/", "/import"])
def test_a_reply_that_is_lost_after_the_server_committed_doubles_nothing(prepared, server, accounts, monkeypatch, lost):
    def relay(request):
        reply = httpx.request(
            request.method, server + request.path, headers=request.headers, content=request.body, trust_env=False
        )
        return None if request.method == "POST" and request.path.endswith(lost) else (reply.status_code, reply.content)

    prepared.sample_pairs(6)
    projects = accounts[0].call("GET", "/api/projects/")["count"]
    with serve(relay) as url, monkeypatch.context() as patch:
        patch.setenv("LABEL_STUDIO_URL", url)
        assert "did not answer" in refused("push", "label-studio", code=1)
    project = run("push", "label-studio")["project"]
    assert accounts[0].call("GET", "/api/projects/")["count"] == projects + 1
    assert len(tasks_of(accounts[0], project)) == run("status")["sent"] == 6


def test_tasks_doubled_by_a_late_commit_are_removed_unless_rated(prepared, pushed, accounts):
    project, ann = pushed[0], accounts[0]
    ann.call(
        "POST", f"/api/projects/{project}/import", json=[{"data": task["data"]} for task in tasks_of(ann, project)]
    )
    ann.rate(max(task["id"] for task in tasks_of(ann, project)), same(3))
    run("push", "label-studio")
    assert len(tasks_of(ann, project)) == 6
    assert pull() == {"accepted": 1}


def test_new_wording_updates_the_project_and_a_new_scale_makes_another(prepared, pushed, accounts):
    (project, tasks), ann = pushed, accounts[0]
    ann.rate(tasks[0], same(1))
    edit(PROTOCOL, "Each narrator would", "Both would")
    assert run("push", "label-studio")["project"] == project
    assert "Both would" in ann.call("GET", f"/api/projects/{project}/")["label_config"]
    ann.rate(tasks[1], same(2))
    edit(PROTOCOL, "4: Strongly agree", "4: Strongly agree\n      5: Entirely")
    assert run("push", "label-studio")["project"] != project
    assert pull() == {"accepted": 1}
    assert len(prepared.sql("SELECT DISTINCT version FROM judgments WHERE question = 'empathy'")) == 2


def test_a_text_that_is_masked_after_it_was_sent_is_masked_on_the_server_too(study, server, accounts):
    study.ingest(
        pd.DataFrame({"text": [f"I left. I ran. I sat. I ate. I wrote to {name}@example.org." for name in "ab"]}),
        split="test",
    )
    study.sample_pairs(1)
    project = run("push", "label-studio")["project"]
    run("filter", "--skip", "near_duplicate")
    run("push", "label-studio")
    assert tasks_of(accounts[0], project)[0]["data"]["text_a"].endswith("I wrote to [EMAIL].")


def test_a_top_up_raises_single_tasks_on_the_server(prepared, pushed, accounts):
    for task in pushed[1]:
        for account in accounts[:2]:
            account.rate(task, same(1 + (task + len(account.email) * (account is accounts[0])) % 4))
    pull()
    asked = prepared.top_up(budget=2, max_ratings=3)
    run("push", "label-studio")
    served = []
    while task := accounts[2].next_task(pushed[0]):
        served.append(task["data"]["item"])
        accounts[2].rate(task["id"], same(2))
    assert (sorted(served), pull()) == (asked["item"].tolist(), {"accepted": 2})


def test_a_deleted_project_costs_no_pulled_rating(prepared, pushed, accounts):
    for account in accounts[:2]:
        account.rate(pushed[1][0], same(3))
    pull()
    accounts[0].call("DELETE", f"/api/projects/{pushed[0]}/")
    before = dump(prepared)
    assert "no project of this study" in refused("pull", "label-studio", code=1)
    assert dump(prepared) == before
    assert run("push", "label-studio")["pushed"] == 5


def test_a_personal_token_works_and_a_wrong_one_is_explained(prepared, pushed, accounts, monkeypatch):
    configure(prepared, label_studio__url=os.environ["LABEL_STUDIO_URL"])
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", accounts[2].call("POST", "/api/token/")["token"])
    assert pull() == {}
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", "f" * 40)
    assert "refused the token" in refused("pull", "label-studio", code=1)


def logged_in(browser, account, server):
    context = browser.new_context(viewport={"width": 1440, "height": 900})
    context.add_cookies([{"name": name, "value": value, "url": server} for name, value in account.http.cookies.items()])
    return context.new_page()


@pytest.mark.parametrize("summaries", [True, False])
def test_a_person_rates_awkward_text_in_the_browser(study, server, accounts, browser, summaries):
    edit(
        PROTOCOL,
        "prompt: Each narrator would be able to feel for the other.",
        'prompt: "$5 says <b>they</b> & you agree"',
    )
    stories = pd.DataFrame({"text": [AWKWARD, "A plain story."], "summary": ["First summary", "Second summary"]})
    study.ingest(stories, fields={"summary": "summary"} if summaries else {}, split="test")
    study.sample_pairs(1)
    result = run("push", "label-studio")
    assert any("full stories" in note for note in result["notes"]) != summaries

    page = logged_in(browser, accounts[0], server)
    page.goto(f"{result['url']}?labeling=1")
    expect(page.get_by_text("Example: The morals differ")).to_be_visible(timeout=60_000)
    page.keyboard.press("Escape")
    expect(page.get_by_text("Example: The morals differ")).to_be_hidden()
    expect(page.get_by_text("They took away much the same lesson.")).to_be_in_viewport()
    if summaries:
        expect(page.get_by_text("First summary")).to_be_visible()
        for link in page.get_by_text("Full story").all():
            link.click()
    expect(page.get_by_text("She said")).to_be_visible()
    assert AWKWARD in [words.strip() for words in page.locator(".words").all_inner_texts()]
    assert page.get_by_text("you agree").inner_text().replace("\u2060", "") == "$5 says <b>they</b> & you agree"
    page.locator("textarea").fill(AWKWARD)
    for row, label in enumerate(["Strongly disagree", "Disagree", "Agree", "Strongly agree"]):
        page.locator(".rated").nth(row).locator(f'input[name="{label}"]').check()
    page.screenshot(path=Path("screen.png"))
    with page.expect_response(lambda reply: "/annotations" in reply.url and reply.request.method == "POST"):
        page.get_by_role("button", name="submit").first.click()
    page.context.close()
    assert pull() == {"accepted": 1}
    stored = dict(study.sql("SELECT question, value FROM judgments WHERE origin = 'label-studio'").to_numpy().tolist())
    assert stored == {"explanation": AWKWARD, "empathy": "1", "event": "2", "emotion": "3", "moral": "4"}


def offered(account, project):
    """Rates all that the server offers, and gives those tasks' numbers."""
    numbers = []
    while task := account.next_task(project):
        numbers.append(task["id"])
        account.rate(task["id"], same(2))
    return numbers


def stuck():
    return {row["reason"].split(";")[0] for row in run("status")["stuck"]}


def test_an_excluded_accounts_items_go_out_again_and_it_gets_no_more(prepared, pushed, accounts):
    (project, tasks), (ann, bo, cy) = pushed, accounts
    offered(ann, project)
    for task in tasks[:4]:
        bo.rate(task, same(1))
    pull()
    run("raters", "exclude", bo.email)
    assert stuck() == {"answers that don't count fill its places"}
    assert run("push", "label-studio")["pushed"] == 4
    assert stuck() == {"everyone who has rated in Label Studio has had it"}
    assert bo.next_task(project) is None
    run("raters", "resume", bo.email)
    run("push", "label-studio")
    assert bo.next_task(project)["id"] in tasks[4:]
    for task in tasks[4:]:
        bo.rate(task, same(1))
    run("raters", "exclude", bo.email)
    pull()
    assert (sorted(offered(cy, project)), pull(), stuck()) == (tasks, {"accepted": 6}, set())
    assert empathy(prepared) == ["2"] * 12


def test_a_task_whose_answer_is_set_aside_is_offered_again_until_it_is_mended(prepared, pushed, accounts):
    (project, tasks), (ann, bo, cy) = pushed, accounts
    offered(ann, project)
    wrong = [bo.rate(task, same(2, "x" * 2001)) for task in tasks[:2]]
    offered(bo, project)
    assert pull() == {"accepted": 10, "set_aside": 2}
    assert all(f"ask {bo.email} to correct task" in row["reason"] for row in run("status")["stuck"])
    bo.call("PATCH", f"/api/annotations/{wrong[0]}/", json={"result": results(same(2))})
    assert (pull(), len(run("status")["stuck"])) == ({"accepted": 1}, 1)
    assert (offered(cy, project), pull()) == ([tasks[1]], {"accepted": 1})


def test_with_an_account_typed_work_survives_and_what_would_be_set_aside_cannot_be_sent(
    prepared, server, accounts, browser
):
    def rating(protocol):
        page = logged_in(browser, accounts[0], server)
        page.goto(f"{run('push', 'label-studio', '--protocol', protocol)['url']}?labeling=1")
        return past_instructions(page)

    def past_instructions(page):
        expect(page.get_by_text("Labeling Instructions")).to_be_visible(timeout=60_000)
        page.keyboard.press("Escape")
        expect(page.get_by_text("Labeling Instructions")).to_be_hidden()
        return page

    def not_saved(page, words):
        page.keyboard.press("Control+Enter")
        expect(page.get_by_text(words)).to_be_visible()

    def submit(page):
        with page.expect_response(lambda reply: "/annotations" in reply.url and reply.request.method == "POST"):
            page.get_by_role("button", name="submit").first.click()
        page.context.close()

    page = rating("story-features")
    expect(page.get_by_text("150 to 1000 characters.")).to_be_visible()
    for box in page.locator("textarea").all():
        box.fill("Simulated. " * 20)
    page.locator("textarea").first.fill("Short")
    page.reload()
    expect(past_instructions(page).get_by_text("220 characters")).to_have_count(3)
    not_saved(page, "that happened?” has 5 characters, but needs at least 50")
    expect(page.locator("textarea").first).to_have_value("Short")
    page.locator("textarea").first.fill("Rewritten. " * 5)
    page.context.set_offline(True)
    page.get_by_role("button", name="submit").first.click()
    expect(page.get_by_text("can't be reached")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("textarea").first).to_have_value("Rewritten. " * 5)
    submit(page)

    page = rating("empathy-applicability")
    rows = page.locator(".rated")
    for at in (1, 2, 3):
        rows.nth(at).locator("label").first.click()
    rows.first.locator("label").last.click()
    expect(rows.nth(1).locator("label:visible")).to_have_count(5)
    expect(page.locator("button[name=submit]")).to_have_css("pointer-events", "none")
    not_saved(page, "painful feeling” does not go")
    page.screenshot(path="mismatch.png")
    rows.first.locator("label").first.click()
    expect(rows.nth(1).locator("label:visible")).to_have_count(4)
    submit(page)
    assert pull() == {"accepted": 2}
    assert run("sql", "SELECT value FROM judgments WHERE question = 'event' AND origin = 'label-studio'") == [
        {"value": "Rewritten. " * 5}
    ]


def test_corrected_text_replaces_submitted_text(prepared, pushed, server, accounts, browser):
    project, tasks = pushed
    accounts[0].rate(tasks[0], same(2, "Old text"))
    page = logged_in(browser, accounts[0], server)
    page.goto(f"{server}/projects/{project}/data?task={tasks[0]}")
    page.locator(".rated").first.locator("label").last.click(timeout=60_000)
    expect(page.locator(".written textarea")).to_have_count(0)
    page.screenshot(path="submitted.png")
    page.get_by_role("button", name="Edit Region").click()
    page.locator(".written textarea").fill("Corrected text")
    with page.expect_response(lambda reply: "/annotations" in reply.url and reply.request.method == "PATCH"):
        page.locator("button[name=submit]").click()
    assert pull() == {"accepted": 1}
    assert run("sql", "SELECT value FROM judgments WHERE question = 'explanation'") == [{"value": "Corrected text"}]


def test_with_an_account_one_item_cannot_be_sent_as_best_and_worst(study, server, accounts, browser):
    name = add_sets(study, comparing("fours", 4, "name: ends, type: best_worst"), times=1)
    url = run("push", "label-studio", "--protocol", name)["url"]
    page = logged_in(browser, accounts[0], server)
    page.goto(f"{url}?labeling=1")
    for end in ("best", "worst"):
        page.locator(f'.q-ends-{end} input[name="B"]').check()
    page.get_by_role("button", name="submit").first.click()
    expect(page.get_by_text("You have chosen B twice")).to_be_visible()
    page.locator('.q-ends-worst input[name="C"]').check()
    with page.expect_response(lambda reply: "/annotations" in reply.url and reply.request.method == "POST"):
        page.get_by_role("button", name="submit").first.click()
    assert pull() == {"accepted": 1}
