import re
import shlex

import pytest
from kit import ROOT, run, write
from public_surface import commands

from empdata.schemas.protocol import load_protocol
from empdata.schemas.survey import load_survey

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
READING = (ROOT / "docs/files.md").read_text()
REFERENCE = (ROOT / "docs/commands.md").read_text()


COMMANDS = commands()


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_and_flag_is_documented_and_its_help_has_an_example(name):
    (section,) = [part for part in REFERENCE.split("\n### ")[1:] if name in part.splitlines()[0].split(", ")]
    flags = {flag for parameter in COMMANDS[name].params for flag in parameter.opts if flag.startswith("--")}
    assert "--json" in flags
    assert [
        flag
        for flag in flags - {"--json", "--workspace"}
        if flag not in section + (READING if "--rater" in flags else "")
    ] == []
    assert f"Example: empdata {name}" in COMMANDS[name].help


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / (target or page.name)
        assert path.exists()
        if anchor:
            assert anchor in [
                re.sub(r"[^\w -]", "", line.lstrip("# ").lower()).replace(" ", "-")
                for line in path.read_text().splitlines()
                if line.startswith("#")
            ]
    assert page.name in (ROOT / "README.md").read_text() + "README.md"


def test_the_example_protocol_loads():
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/protocols.md").read_text(), re.DOTALL)[1]
    assert [question.name for question in load_protocol(write("example.yaml", example)).rated] == ["warmth"]


def test_the_example_survey_loads():
    example = re.search(r"```yaml\n(.*?)```", (ROOT / "docs/surveys.md").read_text(), re.DOTALL)[1]
    assert list(load_survey(write("example.yaml", example)).scores) == ["cheer"]


EXAMPLES = re.findall(
    r"```text\n(.*?) {3,}(empdata .*?)\n(.*?)```", (ROOT / "docs" / "files.md").read_text(), re.DOTALL
)


@pytest.mark.parametrize(("first", "command", "rest"), EXAMPLES, ids=[one[1].split()[2] for one in EXAMPLES])
def test_each_layout_in_the_manual_is_read_by_its_command(first, command, rest):
    arguments = shlex.split(command)[1:]
    for name in (one for one in arguments if one.endswith((".csv", ".json", ".jsonl"))):
        write(name, f"{first}\n{rest}")
    (row,) = run(*arguments)
    assert row["pairable"] == row["items"] > 0
