"""Paid editions of Label Studio import in the background. This server follows the reference in label-studio-sdk."""

import re
from urllib.parse import parse_qs, urlsplit

import pandas as pd
import pytest
from kit import refused, run
from loopback import serve

from empdata.annotate.platforms.label_studio import client

PUSH = ("push", "label-studio", "--protocol", "story-features")


class PaidStudio:
    """An import moves on one state each time that it is asked for, and imports end in the order they came."""

    def __init__(self):
        self.states = ["created", "in_progress", "completed"]
        self.project, self.imports, self.tasks, self.last_id = None, [], {}, 0

    def __call__(self, request):
        url = urlsplit(request.path)
        path, is_later_page = url.path.rstrip("/"), parse_qs(url.query).get("page", ["1"]) != ["1"]
        if path == "/api/projects" and request.method == "POST":
            self.project = request.json | {"id": 1}
            return 201, self.project
        if path == "/api/projects":
            return 200, {"count": 0, "results": []}
        if path == "/api/projects/1":
            return 200, self.project
        if path == "/api/projects/1/import":
            self.imports.append({"tasks": request.json, "states": list(self.states)})
            return 201, {"import": len(self.imports)}
        if found := re.fullmatch(r"/api/projects/1/imports/(\d+)", path):
            return 200, self.import_status(int(found[1]))
        if path == "/api/tasks":
            return 200, {"tasks": [] if is_later_page else list(self.tasks.values()), "total": len(self.tasks)}
        if request.method == "DELETE":
            del self.tasks[int(path.rpartition("/")[2])]
            return 204, b""
        return (200, []) if path.endswith(("/annotations", "/users")) else (404, {"detail": "Not found."})

    def import_status(self, number):
        states = self.imports[number - 1]["states"]
        status = states.pop(0) if states[1:] else states[0]
        if status == "failed":
            self.imports[number - 1]["tasks"] = []
        for job in self.imports[:number] if status == "completed" else ():
            while job["tasks"]:
                self.last_id += 1
                self.tasks[self.last_id] = job["tasks"].pop(0) | {"id": self.last_id, "annotations": []}
        return {"id": number, "status": status, "error": "Task limit reached" if status == "failed" else None}


@pytest.fixture
def paid(study, monkeypatch):
    study.ingest(pd.DataFrame({"text": ["One story.", "Another story.", "A third story."]}), split="train")
    with serve(studio := PaidStudio()) as url:
        monkeypatch.setenv("LABEL_STUDIO_URL", url)
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", "0" * 40)
        yield studio


def test_push_waits_for_each_import_and_a_repeat_sends_nothing(study, paid, monkeypatch):
    monkeypatch.setattr(client, "PAGE", 2)
    assert run(*PUSH)["pushed"] == 3
    assert sorted(study.sql("SELECT task FROM assignments WHERE task IS NOT NULL")["task"])[:3] == ["1", "2", "3"]
    assert run(*PUSH)["pushed"] == 0
    assert (len(paid.imports), len(paid.tasks)) == (2, 3)


def test_a_failed_import_gives_the_servers_reason_and_can_be_repeated(paid):
    paid.states = ["failed"]
    assert "Task limit reached" in refused(*PUSH, code=1)
    paid.states = ["completed"]
    assert run(*PUSH)["pushed"] == len(paid.tasks) == 3


def test_an_import_that_outlasts_the_wait_leaves_no_task_doubled(paid, monkeypatch):
    monkeypatch.setattr(client, "IMPORT_SECONDS", 0)
    paid.states = ["in_progress"]
    assert "has not finished import 1" in refused(*PUSH, code=1)
    paid.states = ["completed"]
    assert "Removed 3 unrated tasks" in str(run(*PUSH)["notes"])
    assert len(paid.tasks) == 3


def test_tasks_that_a_completed_import_left_out_are_reported(paid):
    paid.import_status = lambda number: {"id": number, "status": "completed"}
    assert "lacks 3 tasks" in refused(*PUSH, code=1)
