"""Which edition of a built-in survey a workspace gets. A study keeps the one with which it began."""

from pathlib import Path

from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import judgments
from empdata.corpora.store.database import Store
from empdata.schemas.protocol import BUILT_IN, protocol_path
from empdata.schemas.survey import load_survey

# Never edit these files: a study is recognised by the hashes of their pages.
FIRST_EDITION = BUILT_IN / "first-edition"


def survey_path(name: str | Path, store: Store) -> Path:
    """The file that a survey's name stands for in this workspace."""
    path = protocol_path(name, store.folder)
    first = FIRST_EDITION / path.name
    if path.parent == BUILT_IN and first.is_file() and _began_with_first_edition(store):
        return first
    return path


def _began_with_first_edition(store: Store) -> bool:
    """Whether a page that only the first edition has was pushed or imported. Its surveys are parts of one study."""
    names = [path.stem for path in FIRST_EDITION.glob("*.yaml")]
    versions = _versions(FIRST_EDITION, names) - _versions(BUILT_IN, names)
    if (inbox := Inbox.of(store.folder)).exists():
        with inbox.transaction() as box:
            if any(box.recall(f"protocol:{version}") for version in versions):
                return True
    with store.read() as db:
        return any(versions.intersection(judgments.of_survey(db, name)["version"].to_pylist()) for name in names)


def _versions(folder: Path, names: list[str]) -> set[str]:
    return {form.version for name in names for form in load_survey(folder / f"{name}.yaml").forms}
