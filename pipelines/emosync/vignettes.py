"""`analogy vignettes` and `analogy review`."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from empdata.corpora.inbox import surveys
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import drafts, items, judgments, meta, texts
from empdata.corpora.store.database import Store
from empdata.pipelines.cleaning.remasking import open_masked
from empdata.pipelines.emosync.cases import Case, Inquiry
from empdata.pipelines.rating.annotate import ModelRun
from empdata.schemas.config import FieldSettings, LlmConfig
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.hashing import digest
from empdata.schemas.outcome import Outcome, Row

_COLUMNS = ("id", "kind", "for", "verdict", "concerns", "text", "original")


def draw(
    store: Store,
    llm: LlmConfig,
    settings: FieldSettings,
    seed: int,
    count: int,
    source: str | None,
    run: ModelRun,
    *,
    rewrite: bool,
) -> Outcome:
    """Tops the vignettes that are not rejected up to `count`."""
    with open_masked(store, settings, dry_run=run.dry_run) as db:
        fields, made = judgments.fields(db, llm.model), drafts.every(db, "vignette")
        kept = {text["text_id"]: text for text in texts.kept(db) if source in (None, text["source"])}
    themes = {
        key: sorted({" ".join(part.casefold().split()) for part in re.split("[;|,]", field["value"])} - {""})
        for key, field in fields.get("theme", {}).items()
    }
    pool = sorted((key for key in kept if themes.get(key)), key=lambda key: digest(seed, key))
    if count < 1 or not pool:
        raise InputError("This needs a --count, and texts with themes: `empdata ingest FILE --field theme=COLUMN`.")
    notes = [f"{counted(len(kept) - len(pool), 'text')} without a theme left out."] if len(pool) < len(kept) else []
    standing = [one["original"] for one in made.values() if one["verdict"] != "rejected"]
    tally = Counter(theme for key in standing for theme in themes.get(key, ()))
    pool, chosen = [key for key in pool if f"vignette-{key}" not in made], list[str]()
    while pool and len(standing) + len(chosen) < count:
        # The rarest theme so far, and then the text that adds least to the common ones.
        chosen.append(
            min(pool, key=lambda key: (min(tally[t] for t in themes[key]), sum(tally[t] + 1 for t in themes[key])))
        )
        pool.remove(chosen[-1])
        tally.update(themes[chosen[-1]])
    if len(standing) + len(chosen) < count:
        notes.append(f"Only {len(standing) + len(chosen)} texts could be drawn.")
    written, spent = {key: Row(kept[key]) for key in chosen}, Row({"dry_run": True} if run.dry_run else {})
    if rewrite:
        inquiry = Inquiry(store, llm, run, notes, settings)
        answers = inquiry.ask(
            "vignette-rewrite", [Case(f"rewrite:{key}", kept[key]["text"], None, key) for key in chosen]
        )
        written = {
            key: {"text": one["vignette"], "written_by": "model"}
            for key in chosen
            if (one := answers.get(f"rewrite:{key}"))
        }
        spent = inquiry.counts
    rows = [
        {"text_id": f"vignette-{key}", "original": key, "text": one["text"], "written_by": one["written_by"]}
        | {"answer_to": f"rewrite:{key}" if rewrite else items.text_item_id(key)}
        for key, one in ({} if run.dry_run else written).items()
    ]
    with store.write() as db:
        added = drafts.add(db, "vignette", rows)
        meta.add_run(db, "analogy vignettes", count=count, seed=seed, dry_run=run.dry_run)
    return Outcome(
        {"vignettes": len(standing) + added, "added": added, "themes": dict(sorted(tally.items()))} | spent, notes
    )


def _was_shown(inbox: Inbox, text_id: str) -> bool:
    if not inbox.exists():
        return False
    with inbox.transaction() as box:
        return surveys.was_shown(box, text_id)


def review(
    store: Store, approve: Sequence[str], reject: Sequence[str], edits: Mapping[str, str], *, everything: bool
) -> Outcome:
    """Gives the texts that still wait for a verdict."""
    if both := sorted(set(approve) & set(reject)):
        raise InputError(f"{listing(both)} can't be both approved and rejected.")
    with store.write() as db:
        made = drafts.every(db)
        for key in (*approve, *reject, *edits):
            if key not in made:
                raise InputError(
                    f"There is no vignette or analogy {quoted(key)}.{suggestion(key, made)} Nothing changed."
                )
        edits = {key: text for key, text in edits.items() if text != made[key]["text"]}
        inbox = Inbox.of(store.folder)
        for key, text in edits.items():
            if (
                not text.strip()
                or made[key]["verdict"] == "approved"
                or made[key]["is_rated"]
                or _was_shown(inbox, key)
            ):
                raise InputError(
                    f"{key}: an edit needs a text, and comes before approval. If nobody has seen it, reject it first."
                )
        texts.revise(db, [{"text_id": key, "text": text, "names": []} for key, text in edits.items()])
        verdicts = dict.fromkeys(edits) | dict.fromkeys(approve, "approved") | dict.fromkeys(reject, "rejected")
        drafts.decide(db, verdicts)
        if verdicts:
            meta.add_run(db, "analogy review", approved=approve, rejected=reject, edited=list(edits))
        if reject and inbox.exists():
            with inbox.transaction() as box:
                surveys.take_out(box, reject)
        made = drafts.every(db)
        text_of = {text["text_id"]: text["text"] for text in (*texts.every(db), *made.values())}
    cells = [
        (key, one["kind"], one["owner"], one["verdict"], one["concerns"], one["text"], text_of[one["original"]])
        for key, one in made.items()
        if everything or one["verdict"] is None
    ]
    tally = Counter(one["verdict"] for one in made.values())
    counts = {"approved": tally["approved"], "rejected": tally["rejected"], "waiting": tally[None]}
    return Outcome(counts, [], [dict(zip(_COLUMNS, row, strict=True)) for row in cells], _COLUMNS)
