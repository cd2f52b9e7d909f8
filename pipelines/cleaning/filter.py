"""Give every text a verdict, and mask its personal details. A dropped text stays in the store, with its reason."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import partial

import pyarrow as pa

from empdata.corpora.inbox import surveys
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.store import judgments, meta, texts
from empdata.corpora.store.database import Store
from empdata.corpora.store.recording import is_dry_run
from empdata.pipelines.cleaning import inspection, near_duplicates, personal, wording
from empdata.pipelines.cleaning.judging import Case, judge
from empdata.pipelines.cleaning.remasking import MaskChanges
from empdata.pipelines.cleaning.wording import Finding
from empdata.pipelines.engines import Engine
from empdata.pipelines.progress import progress
from empdata.schemas.config import FilterConfig, PersonalConfig, ToxicityConfig
from empdata.schemas.errors import InputError, counted, listing, quoted
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.protocol import CURATION

RULES = (*wording.RULES, "toxicity", "duplicate", "near_duplicate")


def filter_texts(
    engine: Engine, settings: FilterConfig, scoring: ToxicityConfig, privacy: PersonalConfig, skip: Collection[str] = ()
) -> Outcome:
    """A run that was cut short leaves its finished batches for the next."""
    with engine.store.lock("filter"):
        outcome = _filter(engine, settings, scoring, privacy, {rule.replace("-", "_") for rule in skip})
        if not is_dry_run():
            inspection.forget(engine.store.folder)
    return outcome


def _filter(
    engine: Engine, settings: FilterConfig, scoring: ToxicityConfig, privacy: PersonalConfig, skip: Collection[str]
) -> Outcome:
    store, (ran, notes) = engine.store, rules_to_run(settings, skip)
    cases, unfinished = _cases(store), None if is_dry_run() else store.folder / inspection.UNFINISHED
    undecided = [case for case in cases if case.decided != "drop"]
    judge(engine, settings, scoring, list(ran), undecided, partial(_read, store), unfinished)
    if "near_duplicate" in ran:
        _drop_reposts(store, settings.near_duplicate or 1, [case for case in undecided if case.rule is None])
    for case in cases:
        if case.decided == "drop":
            case.rule, case.reason = "curated", "a curator dropped it"
    revisions, details = ([], Counter[str]()) if "personal" in skip else _personal(engine, privacy, cases)
    table = sorted((case.verdict for case in cases), key=lambda verdict: verdict["text_id"])
    with store.write() as db:
        db.limit_memory(len(cases))
        texts.set_verdicts(db, table)
        MaskChanges(revisions=revisions).apply(db)
        meta.remember(db, "filter", ran | ({"curated": True} if any(case.decided for case in cases) else {}))
        meta.remember(db, "filter:skipped", sorted(skip))
        meta.add_run(db, "filter", **ran)
        funnel = meta.funnel(db)
    if (inbox := Inbox.of(store.folder)).exists() and not is_dry_run():
        with inbox.transaction() as box:
            surveys.take_out(box, [case.text_id for case in cases if case.rule])
    if in_use := sum(bool(case.is_frozen and case.rule) for case in cases):
        notes.append(
            f"{counted(in_use, 'dropped text')} had a fixed split. Their pairs keep their ratings, "
            "but are left out of `push` and `export`."
        )
    dropped = {row["rule"]: row["dropped"] for row in funnel if row["dropped"]}
    counts = {
        "kept": len(cases) - sum(dropped.values()),
        "dropped": dropped,
        "borderline": sum(bool(case.doubts) for case in cases),
    }
    return Outcome(counts | {"personal": dict(sorted(details.items())), "funnel": funnel}, notes, table)


def rules_to_run(settings: FilterConfig, skip: Collection[str]) -> tuple[Row, list[str]]:
    skip = {rule.replace("-", "_") for rule in skip} | ({"min_sentences", "max_words"} if "length" in skip else set())
    if unknown := sorted(skip - {*RULES, "personal", "length"}):
        raise InputError(f"--skip {quoted(unknown[0])} is not a rule. The rules are {', '.join(RULES)} and personal.")
    ran = {rule: limit for rule in RULES if rule not in skip and (limit := getattr(settings, rule, True)) is not None}
    notes = []
    if "toxicity" not in ran:
        notes.append(
            "The toxicity rule did not run. It needs filter.toxicity, and the extra `toxicity` or imported scores."
        )
    if settings.language != "en" and (
        english := [rule for rule in wording.ENGLISH_ONLY if ran.pop(rule, None) is not None]
    ):
        notes.append(f"{listing(english)} did not run: they know only English, and filter.language is not en.")
    return ran, notes


def _cases(store: Store) -> list[Case]:
    with store.read() as db:
        db.limit_memory()
        every, decided = texts.by_standing(db), judgments.decisions(db, CURATION)
    if not len(every):
        raise InputError("There are no texts to filter. Run `empdata ingest FILE` first.")
    return [Case(key, is_frozen, decided.get(key)) for key, is_frozen in zip(*every.to_pydict().values(), strict=True)]


def _read(store: Store, cases: Sequence[Case], whole: bool) -> Iterator[pa.Table]:
    return texts.in_batches(store, texts.stored_order(store, [case.text_id for case in cases]), whole=whole)


@progress("Finding reposts")
def _drop_reposts(store: Store, share: float, cases: list[Case]) -> None:
    # Texts that a curator kept come first, so that their reposts are the ones to go.
    cases.sort(key=lambda case: case.decided is None)
    for case, at in zip(
        cases, near_duplicates.stored_groups(store, [one.text_id for one in cases], share), strict=True
    ):
        if cases[at] is not case and case.decided is None:
            case.note("near_duplicate", Finding(f"nearly the same as {cases[at].text_id}", True))


@progress("Masking")
def _personal(engine: Engine, settings: PersonalConfig, cases: Sequence[Case]) -> tuple[list[Row], Counter[str]]:
    """New revisions for the texts that anyone may come to see, and how many details were found."""
    action, revisions, total = settings.action, [], Counter[str]()
    with engine.store.read() as db:
        revised, masker = texts.revised(db), personal.create_masker(db)
    due = [
        case
        for case in cases
        if (case.rule is None or case.doubts) and (case.has_details or settings.names_model or case.text_id in revised)
    ]
    for batch in (table.to_pylist() for table in _read(engine.store, due, True)):
        names = {} if action == "off" else personal.find_names(engine, settings.names_model, batch)
        for text in batch:
            case, original, own = due[text["place"]], text["original"], list(names.get(text["content_hash"], ()))
            masker.counts = found = Counter[str]()
            masked = original if action == "off" else masker.mask_text(original, own)
            total += found
            if found and action == "flag":
                kinds = [counted(count, kind) for kind, count in sorted(found.items())]
                case.doubts += (f"personal: {listing(kinds)}",)
            if (wanted := masked if action == "mask" else original) != text["text"]:
                revisions.append({"text_id": case.text_id, "text": wanted, "names": own if action == "mask" else []})
    return revisions, total
