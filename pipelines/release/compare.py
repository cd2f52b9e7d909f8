"""`verify` and `diff`, which need only releases."""

from collections import Counter
from pathlib import Path

from empdata.corpora.releases import release_folder
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.records import Json

_COLUMNS = ("config", "id", "change", "columns")


def verify(folder: Path) -> Outcome:
    return Outcome(release_folder.verified(folder) | {"verified": True})


def diff(first: Path, second: Path) -> Outcome:
    """The table has a row for each row that was added, removed or changed."""
    a, b = release_folder.verified(first), release_folder.verified(second)
    changes, configs = list[Row](), list[Row]()
    for config in a["configs"] | b["configs"]:
        old, new = _by_id(first, a, config), _by_id(second, b, config)
        shared = next(iter(old.values()), {}).keys() & next(iter(new.values()), {}).keys()
        differing = {
            key: [name for name in old[key] if name in shared and old[key][name] != new[key][name]]
            for key in old
            if key in new
        }
        found = {
            "added": [key for key in new if key not in old],
            "removed": [key for key in old if key not in new],
            "changed": [key for key, names in differing.items() if names],
        }
        changes += [
            {"config": config, "id": key, "change": change, "columns": differing.get(key, [])}
            for change, keys in found.items()
            for key in keys
        ]
        configs.append(
            {"config": config}
            | {change: len(keys) for change, keys in found.items()}
            | {"changed_columns": dict(Counter(name for names in differing.values() for name in names))}
            | {
                f"columns_{change}": [name for name in next(iter(side.values())) if name not in shared]
                if old and new
                else []
                for change, side in (("added", new), ("removed", old))
            }
        )
    files = [
        name for name in a["files"] | b["files"] if "/" not in name and a["files"].get(name) != b["files"].get(name)
    ]
    counts = {"same": a["content_hash"] == b["content_hash"], "versions": [a["version"], b["version"]]}
    return Outcome(counts | {"other_files": files, "configs": configs}, [], changes, _COLUMNS)


def _by_id(folder: Path, manifest: Json, config: str) -> dict[str, Row]:
    keys = ("protocol", "item", "question", "rater")
    return {
        row["id"] if "id" in row else " ".join(row[key] for key in keys if key in row): row
        for row in release_folder.rows(folder, manifest, config)
    }
