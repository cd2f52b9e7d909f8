"""Describe what programs can rely on. Run this file on a released commit to write that commit's pins.

The stories are model-written, the raters simulated, and the model is a scripted loopback server.
"""

import inspect
import json
import os
import sys
import tarfile
from pathlib import Path

import pandas as pd
import typer.main
from door_kit import Rater, invite, serving
from fake_archive import SCRAPE, Archive
from fake_openai import completion
from fake_prolific import TOKEN, FakeProlific
from item_study_pins import run_item_study
from kit import FIELDS, QUESTIONS, STORIES, configure, run, write
from loopback import serve
from survey_kit import VIGNETTES, begun_emosync, data_row, worded

import empdata
import empdata.cli
from empdata.schemas.protocol import BUILT_IN, is_survey, load_protocol
from empdata.schemas.survey import load_survey

EVERY_TYPE = """
name: every-type
title: One question of each type
item: text
questions:
  - {name: warmth, type: likert, prompt: "Warm?", options: {1: Cold, 2: Mild, 3: Warm}, level: interval}
  - {name: kind, type: choice, prompt: "Kind?", options: [glad, sad], level: ordinal, feature: false}
  - name: topics
    type: multi_choice
    prompt: Topics?
    options: {work: At work, home: At home}
    depends_on: kind
    allowed: {glad: [work, home], sad: [home]}
  - {name: length, type: number, prompt: "Days?", min: 0, max: 2.5, level: ratio, required: false}
  - {name: why, type: text, prompt: "Why?", min_length: 2, max_length: 90, required: false}
"""
ASKED_OF_THE_MODEL = ("empathic-similarity", "empathy-applicability", "every-type.yaml")


def commands(group=None, prefix=""):
    """Each command by its full name."""
    found = {}
    for name, command in (group or typer.main.get_command(empdata.cli.built())).commands.items():
        found |= commands(command, f"{prefix}{name} ") if hasattr(command, "commands") else {prefix + name: command}
    return found


def flags():
    """For each flag, or argument by its position: its type, whether it repeats or is required, and its default."""

    def kind(one):
        return next((name for name in ("bool", "int", "float") if name in str(one.type_descriptor.annotation)), "text")

    found = {}
    for name, command in commands().items():
        arguments = [one for one in command.params if one.param_type_name == "argument"]
        found[name] = {
            key: f"{kind(one)}{'...' if one.multiple or one.nargs == -1 else ''} "
            + ("required" if one.required else f"= {one.default or None}")
            for one in command.params
            for key in ([str(arguments.index(one))] if one in arguments else one.opts)
        }
    return found


def callables():
    functions = {name: getattr(empdata, name) for name in dir(empdata) if name[0].islower()}
    methods = inspect.getmembers(empdata.Workspace, inspect.isfunction)
    return functions | {f"Workspace.{name}": method for name, method in methods if name[0] != "_"}


def parameters(function):
    """By name: the position or kind, and the default. Keywords that come through ** are listed one by one."""
    found = {}
    for at, one in enumerate(inspect.signature(function).parameters.values()):
        if one.kind == one.VAR_KEYWORD:
            found |= dict.fromkeys(one.annotation.__args__[0].__annotations__, "keyword = None")
        elif one.kind == one.VAR_POSITIONAL:
            found["*"] = f"from {at}"
        elif one.name != "self":
            place = "keyword" if one.kind == one.KEYWORD_ONLY else at
            found[one.name] = f"{place} required" if one.default is one.empty else f"{place} = {one.default or None}"
    return found


def protocol_hashes():
    def hashes(protocol):
        return " ".join([protocol.version, protocol.shape, *(one.signature for one in protocol.questions[:5])])

    paths = sorted(BUILT_IN.glob("*.yaml"))
    found = {path.stem: hashes(load_protocol(path)) for path in paths if not is_survey(path)}
    found["every-type"] = hashes(load_protocol(write("every-type.yaml", EVERY_TYPE)))
    workspace = begun_emosync("surveys")
    for name in ("emosync-analogy", "emosync-data", "emosync-evaluation", "empathic-retrieval"):
        worded(workspace, name)
        survey = load_survey(name, workspace.path)
        pages = [survey.first_page, *(page for forms in survey.compiled.values() for page in forms)]
        found |= {f"{name} {page.page} {page.occasion}".strip(): hashes(page) for page in pages}
    return found


def keys(value, prefix=""):
    """Every path of keys in a JSON value. A release's file names are data, and not keys."""
    if isinstance(value, list):
        return {key for one in value for key in keys(one, prefix)}
    if not isinstance(value, dict) or prefix == "files.":
        return set()
    return {path for key, one in value.items() for path in (prefix + key, *keys(one, f"{prefix}{key}."))}


def scripted_model(request):
    def answer(kind):
        kind = kind.get("anyOf", [kind])[0]
        if kind["type"] == "array":
            return [answer(kind["items"])]
        if "enum" in kind:
            return "no" if "no" in kind["enum"] else kind["enum"][0]
        return kind.get("maximum", "A scripted answer.")

    schema = request.json["response_format"]["json_schema"]["schema"]["properties"]
    return completion({name: answer(kind) for name, kind in schema.items()})


def walk_a_study(keep=lambda workspace: None):
    """The JSON keys of each command, and the columns of each Python result. `keep` gets the study at its release."""
    found = {}

    def step(line, *more):
        found[line] = sorted(keys(run(*line.split(), *more)))

    def table(name, *arguments, **keywords):
        found[f"{name}() columns"] = list(getattr(workspace, name)(*arguments, **keywords).columns)

    step("init study")
    os.chdir("study")
    workspace = empdata.open()
    with serve(scripted_model) as model, serve(Archive()) as archive, serve(FakeProlific()) as prolific:
        configure(workspace, llm__model="scripted", llm__base_url=model, filter__toxicity=None)
        configure(workspace, reddit__api=archive, reddit__requests_per_minute=60_000)
        _walk_to_pairs(workspace, step, table)
        _walk_to_a_release(workspace, step, table)
        keep(workspace)
        configure(workspace, door__url="http://127.0.0.1:1", prolific__api=prolific)
        configure(workspace, prolific__minutes=10, prolific__reward=1.5)
        for line in ("push prolific --dry-run", "push prolific", "pull prolific", "push mturk --out hits --dry-run"):
            step(line)
        step("push mturk --out hits")
        step("push label-studio --dry-run")
        step("studio status")
        step("studio down")
        step("withdraw --text demo-01 --rater first")
        step("scrape reddit", *SCRAPE[2:], "--limit", 3)
        _walk_the_surveys(workspace, step, table)
        os.chdir("..")
        found |= {line: sorted(keys(output)) for line, output in run_item_study("items", model).items()}
    return found


def _walk_to_pairs(workspace, step, table):
    step("ingest", STORIES, *(f"--field={name}={name}" for name in FIELDS), "--model-written", "text")
    for line in ("filter", "curate --out borderline.csv", "split", "summarize --dry-run", "summarize --all", "embed"):
        step(line)
    for line in ("fidelity", "sample-pairs --pairs 12", "run --dry-run", "retrieve alone"):
        step(line)
    for name in ("filter", "split", "fidelity"):
        table(name)
    table("sample_pairs", 12)
    write("every-type.yaml", EVERY_TYPE)
    step("annotate --dry-run")
    for name in ASKED_OF_THE_MODEL:
        step(f"annotate --protocol {name} --limit 12")


def _walk_to_a_release(workspace, step, table):
    step("import gold", write("gold.csv", "kind,text_a,text_b,empathy\ngold,One,Other,3|4\n"))
    step("push web --dry-run")
    step("push web")
    step("raters invite fourth")
    with serving(workspace):
        first, second, third = invite(workspace, "first", "second", "third")
        for offset, link in enumerate((first, second)):
            rater, values = Rater(link).start(), iter([1, 2, 4, 3] * 9)
            while rater.handout:
                rater.answer(min(next(values) + offset, 4))
        step("pull web")
        rows = [
            {"item": item, "rater": "z", "question": question, "value": 1 + at % 4}
            for at, item in enumerate(workspace.sample_pairs(12)["item_id"])
            for question in QUESTIONS
        ]
        pd.DataFrame(rows).to_csv("ratings.csv", index=False)
        for line in ("import ratings ratings.csv", "raters exclude z", "agreement", "raters resume z"):
            step(line)
        for line in ("agreement --all", "agreement --by bin", "agreement --with-models", "raters check", "plan"):
            step(line)
        # Nobody is left for the top-up, so that `status` always has stuck items to show.
        run("raters", "revoke", "third")
        for line in ("top-up --budget 5", "aggregate --method soft", "report", "raters revoke fourth", "push web"):
            step(line)
        for name in ("agreement", "raters_check", "plan", "aggregate"):
            table(name)
        table("top_up", budget=5)
        for line in ("export first --dry-run", "export first", "status", "aggregate --method median"):
            step(line)
        for line in ("export release --version 1", "verify release", "diff first release"):
            step(line)
        # One answer waits at the door, and one item is open.
        (third,) = invite(workspace, "third")
        Rater(third).start().answer(2)
        write("invitation.txt", third.rpartition("/r/")[2])
    write("scores.csv", "gold,ours,theirs\n" + "".join(f"{at % 4 + 1},{at % 5},{at % 3}\n" for at in range(20)))
    step("evaluate scores.csv --gold gold --predicted ours --against theirs")


def _walk_the_surveys(workspace, step, table):
    workspace.ingest(VIGNETTES, fields={"theme": "theme"}, source="invented", model_written=["text"], split="train")
    step("survey copy emosync-analogy")
    worded(workspace, "emosync-data")
    step("analogy vignettes --count 2 --source invented")
    step("analogy review")
    ids = workspace.analogy_review()["id"].tolist()
    workspace.analogy_review(approve=ids)
    rows = [data_row(f"p{level}", dict.fromkeys(ids, level), seed=level) for level in (1, 2, 3, 6, 7)]
    pd.DataFrame(rows).to_csv("responses.csv", index=False)
    for line in ("survey import emosync-data responses.csv", "survey score emosync-data"):
        step(line)
    for line in ("survey analyze emosync-data", "analogy predict", "analogy generate --count 1"):
        step(line)
    table("survey_score", "emosync-data")
    step("push web --protocol emosync-data")
    configure(workspace, door__url=None)
    with serving(workspace):
        Rater(invite(workspace, "participant")[0]).press("agree")
    step("survey status")


def write_archive(path, names):
    def remove_owner(member):
        member.uname, member.gname, member.mtime = "", "", 0
        return member

    with tarfile.open(path, "w:xz") as archive:
        for name in names:
            archive.add(name, filter=remove_owner)


def write_pins(stem):
    """Write STEM.json, the pair study as STEM.tar.xz, and two item studies as STEM-items.tar.xz."""
    workspace_files = ("empdata.yaml", "corpus.duckdb", "protocols", ".door", "release")

    def keep(workspace):
        write_archive(f"{stem}.tar.xz", [*workspace_files, "every-type.yaml", "invitation.txt"])

    os.environ["PROLIFIC_API_TOKEN"] = TOKEN
    pins = {"flags": flags(), "python": {name: parameters(one) for name, one in callables().items()}}
    pins |= {"protocols": protocol_hashes(), "keys": walk_a_study(keep)}
    with serve(scripted_model) as model_url:
        run_item_study("personal", model_url, has_personal_details=True)
    write_archive(
        f"{stem}-items.tar.xz", [f"{top}/{name}" for top in ("items", "personal") for name in workspace_files]
    )
    parts = [
        f'"{part}": {{\n' + ",\n".join(f"{json.dumps(key)}: {json.dumps(one[key])}" for key in one) + "\n}"
        for part, one in pins.items()
    ]
    Path(f"{stem}.json").write_text("{\n" + ",\n".join(parts) + "\n}\n")


if __name__ == "__main__":
    write_pins(Path(sys.argv[1]).resolve())
