"""A Hugging Face dataset: on the Hub, in a folder, or already loaded."""

import re
from pathlib import Path
from typing import Any

from empdata.corpora.formats.objects import from_objects
from empdata.corpora.formats.table import Table
from empdata.schemas.errors import InputError, quoted

PREFIX = "hf:"


def is_dataset(source: object) -> bool:
    if not isinstance(source, str | Path):
        return type(source).__module__.startswith("datasets.")
    return str(source).startswith(PREFIX) or _is_saved(Path(source))


def read_dataset(source: Any) -> Table:
    """`hf:NAME` or `hf:NAME:CONFIG`. All splits are read, and a row's own is in `dataset_split`."""
    import datasets

    name = "the dataset"
    if isinstance(source, str | Path):
        name = str(source)
        path, config = _with_config(name.removeprefix(PREFIX))
        try:
            source = datasets.load_from_disk(path) if _is_saved(Path(path)) else datasets.load_dataset(path, config)
        except Exception as error:  # `datasets` has no common base for its errors.
            raise InputError(
                f"{name} can't be loaded: {quoted(error, 300)}\nGive hf:NAME or hf:NAME:CONFIG."
            ) from error
    parts = source.items() if isinstance(source, dict) else [("", source)]
    rows = [row | ({"dataset_split": split} if split else {}) for split, part in parts for row in part.to_list()]
    return from_objects(name, list(enumerate(rows, 1)), [], "row")


def _with_config(name: str) -> tuple[str, str | None]:
    """A colon may belong to a folder's path, as after a Windows drive. A config's name has no colon or slash."""
    found = re.fullmatch(r"(.+):([^:/\\]*)", name)
    return (found[1], found[2] or None) if found and not Path(name).is_dir() else (name, None)


def _is_saved(folder: Path) -> bool:
    return (folder / "dataset_dict.json").is_file() or (
        (folder / "state.json").is_file() and (folder / "dataset_info.json").is_file()
    )
