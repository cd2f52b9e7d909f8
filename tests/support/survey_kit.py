"""Surveys with stand-in wording, simulated participants, and a scripted model."""

import json
import re
import tarfile

import numpy as np
import pandas as pd
from fake_openai import completion, material
from kit import ROOT

import empdata
from empdata.schemas.keys import AFFECTS, KEYS

VIGNETTES = pd.read_json(ROOT / "pipelines/emosync/demo_vignettes.jsonl", lines=True)[["id", "theme", "text"]]
SURVEY = """
name: mine
title: Mine
consent: May we?
warning: Sad things.
conditions: [warm, cold]
break_every: 2
attention: {fruit: Pear}
grids:
  - {name: mood, prompt: "How?", options: {1: Never, 2: Rarely, 3: Often}, rows: {glad: I am glad, sad: I am sad}}
questions:
  - {name: fruit, type: choice, prompt: Choose the fruit., options: [Pear, Chair]}
  - {name: pets, type: multi_choice, prompt: Your pets, options: ["Cats, big", Dogs], required: false}
  - {name: note, type: text, prompt: Anything else, required: false}
  - {name: moved, type: likert, prompt: Did it move you, options: {1: A little, 2: A lot}}
scales: {cheer: [glad, -sad]}
pages:
  - {name: start, title: Start, ask: [mood], occasion: before}
  - {name: prime, title: Warm words, ask: [note], conditions: [warm]}
  - {name: story, title: A story, items: texts, ask: [moved]}
  - {name: end, title: End, ask: [mood], occasion: after}
  - {name: last, title: Last, ask: [fruit, pets]}
tests:
  - {test: paired-t, score: cheer, compare: [after, before]}
  - {test: mann-whitney, score: cheer, compare: [warm, cold]}
"""
PATH = "protocols/mine.yaml"
_COUNTS = {
    "emosync-data": (44, 10, 33),
    "emosync-evaluation": (10,),
    "empathic-retrieval": (12,),
    "emosync-analogy": (),
}


def worded(workspace, *names):
    for name, path in zip(names, workspace.survey_copy(*names).attrs["files"], strict=True):
        text = (workspace.path / path).read_text()
        for count in _COUNTS[name]:
            lines = [f"Stand-in {at + 1} of {count}" for at in range(count)]
            text = text.replace("wording: []", f"wording: {json.dumps(lines)}", 1)
        (workspace.path / path).write_text(text)


def begun_emosync(folder):
    """A simulated study that release 007c9c4 wrote, with no copy of any survey in protocols/.

    Three participants' reactions to two vignettes are imported, at negativity 1, 2 and 7. emosync-analogy is pushed.
    Of the two in invitations.txt, the first has rated one of two analogies at 6, and the second has not begun.
    """
    with tarfile.open(ROOT / "tests/pins/007c9c4-emosync.tar.xz") as packed:
        packed.extractall(folder, filter="data")
    return empdata.open(folder)


def with_vignettes(workspace, count):
    workspace.ingest(VIGNETTES, fields={"theme": "theme"}, source="invented", model_written=["text"], split="train")
    workspace.analogy_vignettes(count=count, rewrite=False)
    ids = workspace.analogy_review()["id"].tolist()
    workspace.analogy_review(approve=ids)
    return ids


def feeling(level):
    """Twelve ratings whose negativity is `level`."""
    return dict(zip(AFFECTS, [level, level, 8 - level, 8 - level] * 3, strict=True))


def data_row(name, levels, seed=0, **changes):
    """One simulated response to emosync-data, as an export has it. `levels` has each vignette's negativity."""
    rng = np.random.default_rng(seed)
    row = {"participant": name, "model_consent": "yes", "target_consent": "yes", "gender": f"gender-of-{name}"}
    for key in (KEYS[name] for name in ("bfi-44", "vlq", "ees")):
        row |= {item: int(rng.integers(key.low, key.high + 1)) for item in key.rows}
    for vignette, level in levels.items():
        row |= {f"{vignette}_{affect}": value for affect, value in feeling(level).items()}
        row[f"{vignette}_reason"] = f"reason of {name} for {vignette}."
    return row | changes


class Model:
    """Answers every question in the same way, and keeps what it was sent."""

    def __init__(self, **answers):
        self.answers, self.requests = answers, []

    def __call__(self, request):
        self.requests.append(request)
        schema = request.json["response_format"]["json_schema"]["schema"]["properties"]
        plain = {"integer": 4, "string": "no"}
        return completion(
            {
                name: self.answers.get(name, plain[kind["type"]] if "enum" in kind else f"The model's {name}.")
                for name, kind in schema.items()
            }
        )

    def prompts(self, protocol=""):
        return sorted(
            next(iter(material(request).values()))
            for request in self.requests
            if request.json["response_format"]["json_schema"]["name"].startswith(protocol)
        )


def fill(participant, **answers):
    """Submit the page with each question's first option, apart from these."""
    page = participant.page.text
    first = dict(reversed(re.findall(r'type="radio" name="(\w+)" value="([^"]*)"', page)))
    boxes = re.findall(r'<textarea id="[^"]*" name="(\w+)"[^>]* data-least="(\d+)"', page)
    written = {name: "Simulated answer. " * (2 + int(least) // 17) for name, least in boxes}
    given = first | written
    return participant.press(
        "answer", _handout=participant.handout, **given | {k: v for k, v in answers.items() if k in given}
    )


def title(participant):
    return re.search(r"<h1>(.*?)</h1>", participant.page.text)[1]


def through(participant, **answers):
    """The titles and texts of the pages, up to the end."""
    seen = []
    while "Thank you!" not in title(participant):
        seen.append((title(participant), *participant.texts))
        fill(participant, **answers) if participant.handout else participant.press("begin")
    return seen
