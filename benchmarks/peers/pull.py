import json
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from _timing import EMPDATA, command, ratio, stories, timed

import empdata
from empdata.annotate.platforms.label_studio.client import PAGE, Client
from empdata.study import Study

TASKS = 20_000
PROTOCOL = "{name: p, title: P, item: text, questions: [{name: q, type: choice, prompt: Q, options: [a, b]}]}"


def with_answers(server, project, data):
    """Each task arrives with one simulated annotation."""
    result = [{"from_name": "q", "to_name": "lead_a", "type": "choices", "value": {"choices": ["a"]}}]
    for start in range(0, len(data), PAGE):
        tasks = [{"data": one, "annotations": [{"result": result}]} for one in data[start : start + PAGE]]
        server.sdk.projects.import_tasks(project, request=tasks)


def compare():
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder) / "p.yaml").write_text(PROTOCOL)
        workspace = empdata.init(f"{folder}/study", protocol=path)
        workspace.ingest(stories(TASKS), split="train")
        workspace.studio_up(port=18300)
        try:
            with patch.object(Client, "import_tasks", with_answers):
                project = workspace.push("label-studio").attrs["project"]
            # A pull reads the last minute again.
            time.sleep(62)
            assert workspace.pull("label-studio").attrs["accepted"] == TASKS
            ours = command(*EMPDATA, "pull", "label-studio", "-w", workspace.path, times=2)[0]
            with Study.at(workspace.path).platform("label-studio").connect() as server:
                export = server.sdk.projects.exports.download_sync
                peer, tasks = timed(
                    lambda: json.loads(b"".join(export(project, export_type="JSON", download_all_tasks=True)))
                )
            assert len(tasks) == TASKS
        finally:
            workspace.studio_down()
    return [ratio(f"`pull label-studio`, nothing new in {TASKS:,} tasks; a full export", ours, peer, 5)]
