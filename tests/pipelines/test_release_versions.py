"""No export replaces a versioned release. The replies are invented."""

from pathlib import Path

import pytest
from item_kit import WARMTH, protocol, replies
from kit import configure, files, rate, refused, run

from empdata.console.actions import act
from empdata.study import Study


@pytest.fixture
def released_files(study):
    configure(study, protocol=protocol("warm", WARMTH))
    study.import_items(replies().assign(split="train"))
    rate(study, [("kind0", rater, "warmth", 2) for rater in ("r1", "r2")])
    run("aggregate")
    run("export", "release", "--version", "1.0")
    return files(Path("release"))


def test_export_keeps_a_versioned_release(released_files):
    for arguments in (["release"], ["release/1.1", "--version", "1.1"]):
        assert "holds version 1.0" in refused("export", *arguments)
    assert files(Path("release")) == released_files
    assert run("export", "release", "--version", "1.0")["version"] == "1.0"


def test_console_exports_beside_other_version(study, released_files):
    for version, directory in (("", "release-unversioned"), ("1.1", "release-1.1")):
        assert directory in act("export", lambda: Study.at(study.path), {"version": version}).message
        assert run("verify", directory)["version"] == (version or None)
    assert files(Path("release")) == released_files
