"""Kinds of files that are easy to misread. `../shared/data/inputs/cases.json` has each command and reference result."""

import json
import re
import shlex
import shutil

import pytest
from kit import ROOT, cli, decoded, run, shared

CASES_PATH = ROOT.parent / "shared" / "data" / "inputs" / "cases.json"
CASES = json.loads(CASES_PATH.read_text()) if CASES_PATH.exists() else [{"about": "absent"}]
CONTROL_KEYS = {"about", "args", "setup", "follow_hint", "or_names"}


def run_case(case):
    for arguments in case.get("setup", []):
        run(*arguments)
    result = cli(*case["args"], "--json")
    if case.get("follow_hint") and result.code and (hint := re.search(r"^ +empdata (.+)$", result.err, re.MULTILINE)):
        result = cli(*shlex.split(hint[1]), "--json")
        assert result.code == 0, f"the suggested command failed: {result.err}"
    return result


def assert_matches(result, key, expected):
    output = result.json
    match key:
        case "alphas":
            assert len(output) == len(expected)
            for part, alpha in expected.items():
                assert [row["alpha"] for row in output if part in row["question"]] == [pytest.approx(alpha, abs=1e-6)]
        case "scores":
            scores = {row["candidate"]: row["score"] for row in output["scores"]}
            assert {name: scores[name] for name in expected} == pytest.approx(expected, abs=1e-6)
        case "order":
            assert [row["candidate"] for row in output["scores"]] == expected
        case "quotes":
            assert sorted(span["quote"] for row in output for span in json.loads(row["value"])) == sorted(expected)
        case "notes":
            assert expected in result.out + result.err
        case "absent":
            assert expected not in result.out + result.err
        case "present_in_release":
            assert [text for text in expected if text not in decoded("W/release")] == []
        case "absent_from_release":
            assert [text for text in expected if text in decoded("W/release")] == []
        case _:
            assert output
            assert [row[key] for row in output] == pytest.approx([expected] * len(output), abs=1e-6)


@pytest.mark.parametrize("case", CASES, ids=lambda case: re.sub(r"\W+", "_", case["about"]))
def test_input_case(case):
    shutil.copytree(shared("inputs"), ".", dirs_exist_ok=True, copy_function=shutil.copyfile)
    result = run_case(case)
    if "names" in case or (result.code and "or_names" in case):
        assert result.code == 2, result
        assert re.search(case.get("names") or case["or_names"], result.err)
        return
    for key in sorted(case.keys() - CONTROL_KEYS):
        assert_matches(result, key, case[key])
