"""Decisions as a release has them: labels with a scrubbed reason, and a pseudonym for their author."""

from dataclasses import replace
from itertools import compress

import pyarrow as pa
import pyarrow.compute as pc

from empdata.corpora.store import decisions, labels
from empdata.corpora.store.database import Db
from empdata.pipelines.analysis.disputes import outdated_notes
from empdata.pipelines.release.checks import Scrubber
from empdata.pipelines.release.content import Results
from empdata.schemas.errors import counted


def with_decisions(db: Db, found: Results, scrub: Scrubber, notes: list[str]) -> Results:
    content = found.content
    fitting, outdated = decisions.in_force(db, content.protocol)
    notes += outdated_notes(outdated)
    keys = pa.Table.from_pylist([{"item_id": one.item_id, "question": one.question} for one in fitting], labels.SCHEMA)
    held = [one for one in compress(fitting, content.has(keys)) if one.question in content.questions]
    if left := len(fitting) - len(held):
        notes.append(f"{counted(left, 'decision')} not released, since the release lacks their item or question.")
    if not held:
        return found
    pseudonym = {name: f"adjudicator-{number}" for number, name in enumerate(decisions.authors(db), 1)}
    withheld = content.withheld
    # A reason may quote the text, so it is withheld with it.
    reasons = ["" if one.item_id in withheld else scrub.mask_remark(one.reason, pseudonym) for one in held]
    shown = [replace(one, reason=why, author=pseudonym[one.author]) for one, why in zip(held, reasons, strict=True)]
    is_touched = pc.is_in(found.labels["item_id"], pa.array([one.item_id for one in held])).to_numpy()
    decided = labels.with_decisions(found.labels.filter(is_touched).to_pylist(), shown)
    every = pa.concat_tables([found.labels.filter(~is_touched), pa.Table.from_pylist(decided, labels.SCHEMA)])
    return replace(found, labels=every.sort_by([("item_id", "ascending"), ("question", "ascending")]))
