"""Both screens of the door, and the MTurk page, in a real browser. The clicks are simulated."""

import csv
import re
import subprocess
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import parse_qsl

import httpx
import krippendorff
import numpy as np
import pandas as pd
import pytest
from door_kit import Rater, add_gold, invite, ratings_per_item, serving
from fake_mturk import results as mturk_results
from kit import AWKWARD, EMPDATA, QUESTIONS, configure, edit, run, shared
from loopback import serve
from playwright.sync_api import expect
from screen_kit import DESKTOP, PHONE, Screen
from studio_accounts import results, same

from empdata.annotate.platforms.label_studio.server import Server

LABELS = ["Strongly disagree", "Disagree", "Agree", "Strongly agree"]


def test_three_raters_at_once_give_each_real_pair_two_ratings_and_agreement_matches_the_clicks(study, browser, target):
    study.ingest(shared("empathic-stories/STORIES (dev).csv"), fields={"summary": "story_summary"}, split="dev")
    study.sample_pairs(9)
    run("push", target)
    rng, clicked = np.random.default_rng(0), defaultdict(list)
    with serving(study):
        screens = everyone = [
            Screen(browser, link, size)
            for link, size in zip(invite(study, "a", "b", "c"), (DESKTOP, DESKTOP, PHONE), strict=True)
        ]
        assert all(screen.has_item() for screen in screens)
        for row in screens[0].rows.all():
            expect(row).to_be_in_viewport(ratio=1)
        for option in screens[2].rows.locator("label").all():
            assert 0 <= option.bounding_box()["x"] <= PHONE["width"] - option.bounding_box()["width"]
        for screen, name in ((screens[0], "desktop"), (screens[2], "phone")):
            screen.page.screenshot(path=f"{name}.png", full_page=True)
        # All three hold an item, and have filled it in, before any of them submits.
        while screens := [screen for screen in screens if screen.has_item()]:
            for screen in screens:
                values = rng.integers(1, 5, 4)
                screen.fill(values)
                clicked[tuple(screen.texts)].append(values)
            for screen in screens:
                screen.submit()
    assert [screen.refused for screen in everyone] == [[], [], []]
    assert run("pull", target)["accepted"] == 18
    assert ratings_per_item(study) == {2: 9}
    matrix = np.array(list(clicked.values()))
    for at, row in enumerate(run("agreement", "--split", "dev")):
        assert row["alpha"] == pytest.approx(
            krippendorff.alpha(matrix[:, :, at].T, level_of_measurement="ordinal"), abs=1e-9
        )
        assert row["exact"] == pytest.approx(np.mean(matrix[:, 0, at] == matrix[:, 1, at]))


def test_awkward_text_shows_as_typed_and_a_refused_answer_is_not_lost(awkward, browser, target):
    run("push", target)
    with serving(awkward):
        screen = Screen(browser, invite(awkward, "a")[0])
        assert screen.has_item()
        for link in screen.page.get_by_text("Full story", exact=True).all():
            link.click()
        expect(screen.page.locator(".words:visible")).to_have_count(4)
        assert {AWKWARD, f"In short: {AWKWARD}"} <= set(screen.texts)
        screen.fill([1, 2, 3, 4], "   ")
        screen.submit()
        if target == "web":
            assert screen.boxes.evaluate("box => box.validationMessage") == "Please write an answer."
        else:
            screen.shows("get in the way?” needs an answer")
        screen.page.screenshot(path="refused.png")
        expect(screen.page.locator("input:checked")).to_have_count(4)
        screen.page.locator("textarea:visible").fill(AWKWARD)
        screen.submit()
        expect(screen.page.get_by_text("That is all")).to_be_visible()
    run("pull", target)
    stored = dict(awkward.sql("SELECT question, value FROM judgments WHERE origin = 'web'").to_numpy().tolist())
    assert stored == {"explanation": AWKWARD} | dict(zip(QUESTIONS, "1234", strict=True))


def test_a_skip_leads_to_the_next_item(prepared, browser, target):
    prepared.sample_pairs(2)
    run("push", target)
    with serving(prepared):
        screen = Screen(browser, invite(prepared, "a")[0])
        assert screen.has_item()
        first = screen.texts
        screen.page.get_by_role("button", name="skip").click()
        screen.shows("Item 1 of 1")
        expect(screen.page.locator(".words:visible")).to_have_count(2)
        expect(screen.page.locator(".words:visible")).not_to_have_text(first)
    assert run("pull", target)["skipped"] == 1


def test_the_light_page_works_by_keyboard_alone(awkward, browser):
    run("push", "web")
    with serving(awkward):
        page = browser.new_page()
        page.goto(invite(awkward, "a")[0])
        for _ in ("consent", "instructions"):
            page.keyboard.press("Tab")
            with page.expect_navigation():
                page.keyboard.press("Enter")
        for _ in range(4):
            page.keyboard.press("Tab")
        page.keyboard.type("Typed.")
        for steps in range(4):
            for key in ["Tab", "Space", *["ArrowRight"] * steps]:
                page.keyboard.press(key)
        for key in ("Tab", "Enter"):
            page.keyboard.press(key)
        expect(page.get_by_text("That is all")).to_be_visible()
    run("pull", "web")
    stored = dict(awkward.sql("SELECT question, value FROM judgments WHERE origin = 'web'").to_numpy().tolist())
    assert stored == {"explanation": "Typed."} | dict(zip(QUESTIONS, "1234", strict=True))


def next_task(rater, door):
    return rater.http.post(f"{door.url}/api/dm/actions?id=next_task", json={"filters": "any"})


def test_the_gateway_refuses_all_but_the_rating_screen(prepared, server, accounts):
    prepared.sample_pairs(4)
    add_gold(prepared, gold=1)
    configure(prepared, door__gold_rate=0.5)
    project = run("push", "label-studio")["project"]
    on_server = accounts[0].call("GET", f"/api/tasks/?project={project}")["tasks"][0]["id"]
    annotation = accounts[0].rate(on_server, same(1, "secret reasoning"))
    with serving(prepared) as door:
        ann, bo = (Rater(link).start() for link in invite(prepared, "ann", "bo"))
        bo.http.post(
            f"{door.url}/api/tasks/{next_task(bo, door).json()['id']}/annotations",
            json={"result": results(same(1, "secret reasoning"))},
        )
        theirs = next_task(bo, door).json()["id"]
        forbidden = [
            *(
                ("GET", path)
                for path in (
                    f"/api/tasks/{on_server}",
                    f"/api/tasks/{theirs}/annotations",
                    f"/api/annotations/{annotation}",
                )
            ),
            *(("GET", f"/api/projects/{project}/{end}") for end in ("export", "exports", "tasks", "next", "summary")),
            *(
                ("GET", path)
                for path in (
                    f"/projects/{project}/settings",
                    "/api/projects",
                    f"/api/projects/{project + 1}",
                    "/admin/",
                )
            ),
            *(
                ("GET", path)
                for path in ("/api/current-user/token", "/api/invite", "/user/signup", "/api/organizations")
            ),
            ("GET", f"/static/%2e%2e/api/projects/{project}/export"),
            *((method, f"/api/projects/{project}") for method in ("DELETE", "PATCH", "PUT")),
            *((method, f"/api/annotations/{annotation}") for method in ("DELETE", "PATCH")),
            *(
                ("POST", path)
                for path in (f"/api/dm/actions?id=delete_tasks&project={project}", f"/api/projects/{project}/import")
            ),
            *(("POST", f"/api/tasks/{theirs}/{end}") for end in ("annotations", "drafts")),
            ("PATCH", f"/api/drafts/{theirs}"),
        ]
        for method, path in forbidden:
            assert ann.http.request(method, door.url + path, json={"result": results(same(2))}).status_code == 403, path
        allowed = [
            f"/api/tasks?project={project}&fields=all",
            "/api/users",
            f"/api/projects/{project}",
            "/api/dm/project",
            "/api/dm/columns",
            "/api/current-user/whoami",
            f"/projects/{project}/data",
        ]
        replies = [ann.http.get(door.url + path).raise_for_status().text for path in allowed]
        tasks = []
        while (reply := next_task(ann, door)).is_success:
            tasks.append(reply.json())
            path = f"{door.url}/api/tasks/{tasks[-1]['id']}/annotations"
            assert ann.http.post(path, json={"result": results(same(9))}).status_code == 400
            replies += [
                ann.http.post(path, json={"result": results(same(2))}).raise_for_status().text for _ in range(2)
            ]
        assert [task["data"]["text_a"] for task in tasks].count("Check 0") == 1
        assert (
            len(
                {
                    str({key: task[key] for key in task if key not in ("id", "data")} | dict.fromkeys(task["data"]))
                    for task in tasks
                }
            )
            == 1
        )
        assert [set(task["data"].values()) for task in tasks if task["data"]["text_a"] == "Check 0"] == [
            {"Check 0", "Other"}
        ]
        assert not [
            word
            for word in ("secret reasoning", accounts[0].email, "pair-", "gold")
            if word in "".join(replies) + str(tasks)
        ]
        assert set(ann.http.cookies) == {"empdata_link"}

        assert httpx.get(f"{door.url}/projects/{project}/data", trust_env=False).status_code == 403
        run("raters", "revoke", "ann")
        assert (
            {ann.http.get(door.url + path).status_code for path in allowed}
            == {next_task(ann, door).status_code}
            == {403}
        )
    assert accounts[0].call("GET", f"/api/annotations/{annotation}/")["result"]


def test_killing_the_server_or_a_command_halfway_loses_and_doubles_nothing(prepared, host, server, accounts):
    def killed_at(moment, *command):
        """The server gets the request and acts on it; the command dies before it sees the reply."""

        def relay(request):
            reply = httpx.request(
                request.method, server + request.path, headers=request.headers, content=request.body, trust_env=False
            )
            if moment in request.path:
                process.kill()
            return reply.status_code, reply.content

        with serve(relay) as url:
            configure(prepared, label_studio__url=url)
            with subprocess.Popen([*EMPDATA, *command]) as process:
                assert process.wait(120) == -9
        configure(prepared, label_studio__url=None)

    prepared.sample_pairs(4)
    add_gold(prepared, gold=1)
    killed_at("/import", "push", "label-studio")
    project = run("push", "label-studio")["project"]
    assert accounts[0].call("GET", f"/api/projects/{project}/")["task_number"] == 4
    with serving(prepared) as door:
        ann, bo = (Rater(link).start() for link in invite(prepared, "ann", "bo"))
        own = Server(host.path / ".studio")
        own.running().process.kill()
        time.sleep(1)
        try:
            assert ann.reload().page.status_code == 503
            while (reply := next_task(ann, door)).is_success:
                ann.http.post(
                    f"{door.url}/api/tasks/{reply.json()['id']}/annotations", json={"result": results(same(3))}
                ).raise_for_status()
            assert "the server was not read" in run("pull", "label-studio")["notes"][-1]
        finally:
            own.start(httpx.URL(server).port)
        assert bo.reload().page.status_code == 200
    assert re.fullmatch(r"SECRET_KEY=\w{64}\n", (own.folder / ".env").read_text())
    for task in accounts[0].call("GET", f"/api/tasks/?project={project}")["tasks"]:
        accounts[0].rate(task["id"], same(2))
    killed_at("/api/users", "pull", "label-studio")
    assert [run("pull", "label-studio")["accepted"] for _ in range(2)] == [4, 0]
    assert ratings_per_item(prepared) == {2: 4}


def test_the_mturk_page_is_filled_in_by_a_browser_and_its_answer_read_back(awkward, browser):
    edit("protocols/empathic-similarity.yaml", "They felt much the same way.", "They felt ${item} & $5 alike.")
    run("push", "mturk", "--out", "out")
    (row,) = csv.DictReader(Path("out/batch-1.csv").read_text().splitlines())
    html, posted = Path("out/batch-1.html").read_text(), []
    for name, cell in row.items():
        html = html.replace(f"${{{name}}}", cell)

    def platform(request):
        posted.extend([(request.path, dict(parse_qsl(request.body.decode())))] * (request.method == "POST"))
        return 200, b"Submitted" if request.method == "POST" else html.encode(), {"content-type": "text/html"}

    with serve(platform) as url:
        page = browser.new_page()
        page.goto(f"{url}/hit?assignmentId=ASSIGNMENT_ID_NOT_AVAILABLE")
        expect(page.get_by_role("button")).to_be_disabled()
        page.goto(f"{url}/hit?assignmentId=A1&turkSubmitTo={url}")
        for link in page.get_by_text("Full story", exact=True).all():
            link.click()
        assert {AWKWARD, f"In short: {AWKWARD}"} <= set(page.locator(".words:visible").all_inner_texts())
        expect(page.locator(".prompt").nth(2)).to_have_text("They felt ${item} & $5 alike.")
        page.locator("textarea:visible").fill(AWKWARD)
        for at, label in enumerate(LABELS):
            page.locator(".question").nth(at).get_by_label(label, exact=True).check()
        page.get_by_role("button", name="Submit").click()
        expect(page.get_by_text("Submitted")).to_be_visible()
    ((path, form),) = posted
    assert (path, form.pop("assignmentId")) == ("/mturk/externalSubmit", "A1")
    pd.DataFrame(mturk_results([(row, "W1", form, "Submitted")])).to_csv("results.csv", index=False)
    run("pull", "mturk", "results.csv")
    stored = dict(awkward.sql("SELECT question, value FROM judgments WHERE origin = 'mturk'").to_numpy().tolist())
    assert stored == {"explanation": AWKWARD} | dict(zip(QUESTIONS, "1234", strict=True))


def test_a_toy_question_type_is_answered_on_either_screen(starred, browser, target):
    run("push", target)
    with serving(starred):
        screen = Screen(browser, *invite(starred, "a"))
        expect(screen.page.get_by_text("How alike are they")).to_be_visible()
        screen.page.locator("input[type=number]").fill("6")
        screen.submit()
        screen.shows("Item 2 of 4")
    assert run("pull", target)["accepted"] == 1
    assert run("sql", "SELECT value FROM judgments WHERE question = 'likeness'") == [{"value": "6"}]
