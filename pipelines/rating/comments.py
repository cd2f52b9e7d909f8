"""What raters have said about items."""

from pathlib import Path

from empdata.corpora.formats.writing import write_csv
from empdata.corpora.inbox import answers
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import comments, judgments, raters
from empdata.corpora.store.database import Store
from empdata.corpora.store.shown import texts_of
from empdata.schemas.errors import counted
from empdata.schemas.outcome import Outcome

COLUMNS = ("item", "rater", "name", "protocol", "study_round", "flagged", "comment", "when", "text")


def listed(store: Store, protocol: str | None, out: Path | None) -> Outcome:
    """Of one protocol or of all, the newest first, each with its item's texts."""
    with store.read() as db:
        found, names = comments.every(db, protocol), {row["rater_id"]: row["account"] for row in raters.every(db)}
        used = judgments.latest_protocols(db)
        texts = {name: texts_of(db, used[name]) for name in {row["protocol"] for row in found}}
    rows = []
    for row in found:
        row |= {"name": names.get(row["rater"]), "when": f"{row['when']:%Y-%m-%dT%H:%M:%S}+00:00"}
        row |= {"text": "\n\n".join(texts[row["protocol"]].get(row["item"], ()))}
        rows.append({column: row[column] for column in COLUMNS})
    notes = []
    if (inbox := Inbox.of(store.folder)).exists():
        with inbox.transaction() as box:
            if waiting := answers.count(box, pulled=False):
                notes.append(f"{counted(waiting, 'answer')} at the door may have more. `empdata pull web` brings them.")
    if out:
        write_csv(out, COLUMNS, rows)
        notes.append(f"Wrote {out}. It holds raters' names and words, so keep it private.")
    return Outcome({}, notes, rows, COLUMNS)
