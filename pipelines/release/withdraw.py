"""`withdraw`: the one command that erases."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import reduce
from itertools import product
from pathlib import Path

from empdata.annotate.door.collect import TARGET, copy_raters
from empdata.annotate.door.undone import tell_within
from empdata.corpora.formats.file_log import log_files
from empdata.corpora.formats.writing import write_text
from empdata.corpora.inbox import examples as shown_examples
from empdata.corpora.inbox import people
from empdata.corpora.inbox import redaction as server_redaction
from empdata.corpora.inbox import withdrawal as at_door
from empdata.corpora.inbox.database import Inbox
from empdata.corpora.inbox.work import list_unpulled_work
from empdata.corpora.sources.origins import is_withheld
from empdata.corpora.store import effort, examples, history, imported_items, meta, raters, redaction, texts, withdrawal
from empdata.corpora.store.bans import select_banned_fields
from empdata.corpora.store.database import STORE_NAME, Db, Store
from empdata.pipelines.analysis.pay import summarize_work
from empdata.pipelines.cleaning import inspection, near_duplicates
from empdata.pipelines.cleaning.personal import create_masker
from empdata.pipelines.rating.raters import ACCOUNT_PLATFORMS, named
from empdata.pipelines.release import remaining_files
from empdata.pipelines.release.protocol_files import plan_protocol_edits
from empdata.pipelines.release.retained_names import retain_mentioned_names
from empdata.pipelines.release.withdrawal_plan import WithdrawalPlan, plan_withdrawal
from empdata.schemas.config import Config
from empdata.schemas.errors import InputError, counted, listing, quoted, suggestion
from empdata.schemas.hashing import content_hash
from empdata.schemas.outcome import Outcome, Row
from empdata.schemas.records import Item, Text


@dataclass(frozen=True)
class WithdrawalRequest:
    text_ids: Sequence[str] = ()
    item_ids: Sequence[str] = ()
    # Only these fields of `item_ids` are withdrawn, each with every item that has it.
    field_names: Sequence[str] = ()
    rater_names: Sequence[str] = ()


@dataclass(frozen=True)
class _FileReport:
    # The content hash of each release directory that holds withdrawn data.
    releases: dict[Path, str]
    protocol_edits: dict[Path, str]
    migration_backups: list[Path]
    other_files: list[Path]


def withdraw(store: Store, config: Config, request: WithdrawalRequest, *, dry_run: bool = False) -> Outcome:
    if request.field_names and not request.item_ids:
        raise InputError("--field needs --item ID, an item that has the text to erase.")
    if not request.text_ids and not request.rater_names and not request.item_ids:
        raise InputError("Say what to erase: --text ID, --item ID or --rater ID.")
    inbox, earlier = Inbox.of(store.folder), list[Row]()
    with store.lock(TARGET), store.write(dry_run=dry_run) as db, log_files(None):
        unpulled = _synchronize_server(db, inbox, dry_run=dry_run)
        stored, imported = texts.every(db), imported_items.every(db)
        gone = {key: held for key, held in withdrawal.keys(db, "item").items() if held}
        # An imported item may be named as a text too, where no text has its id.
        as_items = [key for key in request.text_ids if (key in imported or key in gone) and not texts.called(db, key)]
        item_ids = _items(imported, gone, [*request.item_ids, *as_items], earlier)
        _check_fields(imported, gone, request)
        text_ids = _texts(db, stored, [name for name in request.text_ids if name not in as_items], earlier)
        rater_ids = _raters(db, request.rater_names, earlier)
        fields_by_item = {key: request.field_names if key in request.item_ids else () for key in item_ids}
        plan = plan_withdrawal(db, stored, imported, text_ids, fields_by_item, rater_ids)
        found = plan.reach

        held = withdrawal.holders(db, found, examples.list_affected_versions(db, plan.filter_examples))
        held |= {"copies": _copies(stored, found.texts) + _sharing(imported, plan.item_ids)}
        held |= {"fields": list(request.field_names), "fingerprints": []}
        for other in earlier:
            held = {key: held[key] + [one for one in other.get(key, ()) if one not in held[key]] for key in held}
        remaining = (imported.keys() - plan.item_ids) | ({text["text_id"] for text in stored} - {*found.texts})
        held["copies"] = [key for key in held["copies"] if key in remaining]
        report = _search_files(db, store, config, plan, held, is_repeat=bool(earlier))
        held["fingerprints"] = sorted(
            {*held["fingerprints"], *map(remaining_files.compute_fingerprint, report.other_files)}
        )

        _retain_work(db, found, unpulled)
        counts: Row = {"work": summarize_work(db, config.ratings.kinds, rater_ids)} if request.rater_names else {}
        counts |= {"texts": len(found.texts), "raters": len(found.raters)}
        counts |= {"items": len(plan.item_ids)} if imported or gone else {}
        if dry_run:
            counts |= {"dry_run": True}
        else:
            counts |= {"judgments": _erase(inbox, db, config, plan, held)}
            # Before the store commits: after a kill in between, the store still knows what to erase.
            for path, text in report.protocol_edits.items():
                write_text(path, text)
            for path in report.migration_backups:
                path.unlink()
    if not dry_run:
        # Also on a repeat, which finishes what a kill cut short.
        store.rewrite()
        inbox.rewrite()
        inspection.forget(store.folder)
    locations = _describe_locations(held, report)
    return Outcome(
        counts | locations, _notes(store, locations, is_repeat=bool(earlier), has_items=bool(imported), dry_run=dry_run)
    )


def _synchronize_server(db: Db, inbox: Inbox, *, dry_run: bool) -> list[Row]:
    """Copy the annotation server's raters to the store, and return the work that has not been pulled."""
    if not inbox.exists():
        return []
    if not dry_run:
        tell_within(db, inbox)
    with inbox.transaction() as box:
        copy_raters(db, people.every(box))
        return list_unpulled_work(box)


def _check_fields(imported: dict[str, Item], gone: dict[str, str], request: WithdrawalRequest) -> None:
    for item_id, name in product(request.item_ids, request.field_names):
        if item_id in imported and name not in (known := list(imported[item_id]["originals"])):
            raise InputError(
                f"--field: the item {quoted(item_id)} has no field {quoted(name)}.{suggestion(name, known)} "
                f"Its fields are {listing(known)}."
            )
        held = json.loads(gone.get(item_id, "{}"))
        others = [key for key in held.get("copies", ()) if key in imported]
        if others and name not in held.get("fields", ()):
            raise InputError(
                f"--field {name}: the item {quoted(item_id)} is already erased, so its {name} is unknown. "
                f"Give --item with an item that still has it. These shared a field with it: {listing(others)}."
            )


def _search_files(
    db: Db, store: Store, config: Config, plan: WithdrawalPlan, held: Row, *, is_repeat: bool
) -> _FileReport:
    known_paths = [*map(Path, withdrawal.list_release_directories(db)), store.folder / config.protocol]
    paths = remaining_files.list_candidate_files(store, known_paths)
    hashes = {row["content_hash"] for row in held["releases"]}
    releases = {path: key for path, key in remaining_files.locate_releases(paths).items() if key in hashes}
    paths = [path for path in paths if releases.keys().isdisjoint(path.parents)]
    root = store.folder.resolve()
    edits = plan_protocol_edits([path for path in paths if path.is_relative_to(root)], plan.filter_examples)
    matching = remaining_files.select_by_fingerprint(paths, held["fingerprints"])
    for path in paths:
        if path in edits:
            # The edit itself puts pseudonyms in place of names.
            text = reduce(lambda text, rater_id: text.replace(rater_id, ""), plan.reach.raters, edits[path])
            matching = matching | {path} if plan.matcher.matches([text]) else matching - {path}
        elif path.name in plan.file_names or remaining_files.may_hold(path, plan.matcher):
            matching.add(path)
    # A repeat has no text left to search a backup for.
    backups = [path for path in (paths if is_repeat else matching) if remaining_files.is_migration_backup(store, path)]
    return _FileReport(releases, edits, sorted(backups), sorted(matching.difference(backups)))


def _describe_locations(held: Row, report: _FileReport) -> Row:
    releases = [
        row | {"folders": sorted(str(path) for path, key in report.releases.items() if key == row["content_hash"])}
        for row in held["releases"]
    ]
    backups = [path for path in report.other_files if path.name.startswith(f"{STORE_NAME}.")]
    return {key: held[key] for key in ("releases", "remotes", "models", "copies")} | {
        "releases": releases,
        "backups": list(map(str, backups)),
        "files": [str(path) for path in report.other_files if path not in backups and path.exists()],
        "edited_protocols": list(map(str, report.protocol_edits)),
        "deleted_backups": list(map(str, report.migration_backups)),
    }


def _retain_work(db: Db, found: withdrawal.Reach, unpulled: Sequence[Row]) -> None:
    effort.retain_stored_work(db, found.items, found.raters)
    accounts = {(row["platform"], row["account"]) for row in unpulled}
    rater_of = {(platform, name): raters.pseudonyms(db, platform, [name])[name] for platform, name in accounts}
    item_ids, rows = set(found.items), []
    for row in unpulled:
        rater_id = rater_of[row["platform"], row["account"]]
        if row["item_id"] in item_ids or rater_id in found.raters:
            ended_at = datetime.fromtimestamp(row["sent_at"], UTC).replace(tzinfo=None)
            rows.append(row | {"target": TARGET, "remote_id": 0, "rater_id": rater_id, "ended_at": ended_at})
    effort.retain_unstored_work(db, rows)


def _texts(db: Db, stored: list[Text], wanted: Sequence[str], earlier: list[Row]) -> list[str]:
    gone, known, found = withdrawal.keys(db, "text"), {text["text_id"] for text in stored}, []
    for name in wanted:
        if name in gone:
            earlier.append(json.loads(gone[name]))
        elif len(meant := [name] if name in known else texts.called(db, name)) == 1:
            found += meant
        elif meant:
            raise InputError(f"{quoted(name)} could be {listing(meant)}. Give one of those.")
        else:
            raise InputError(f"There is no text {quoted(name)}. `empdata sql` finds a text's text_id.")
    return found


def _items(imported: dict[str, Item], gone: dict[str, str], wanted: Sequence[str], earlier: list[Row]) -> list[str]:
    for name in wanted:
        if name in gone:
            earlier.append(json.loads(gone[name]))
        elif name not in imported:
            raise InputError(
                f"There is no item {quoted(name)}.{suggestion(name, imported)} `empdata sql` finds its item_id."
            )
    return sorted(imported.keys() & set(wanted))


def _sharing(imported: dict[str, Item], chosen: Collection[str]) -> list[str]:
    """Other items with one of their fields, such as more replies to the same post. A stock reply doesn't count."""
    words = {text for key in chosen for text in select_banned_fields(imported[key]["originals"], ())}
    return [key for key, item in imported.items() if key not in chosen and words & {*item["originals"].values()}]


def _raters(db: Db, names: Sequence[str], earlier: list[Row]) -> list[str]:
    gone, accounts, everyone, found = withdrawal.keys(db, "rater"), withdrawal.keys(db, "account"), raters.every(db), []
    for name in names:
        is_here = any(name.casefold() in (row["rater_id"], (row["account"] or "").casefold()) for row in everyone)
        keys = [withdrawal.account_key(platform, name) for platform in ACCOUNT_PLATFORMS]
        if not is_here and (was := next((accounts[key] for key in keys if key in accounts), name)) in gone:
            earlier.append(json.loads(gone[was]))
        else:
            found.append(named(everyone, name)["rater_id"])
    return found


def _erase(inbox: Inbox, db: Db, config: Config, plan: WithdrawalPlan, held: Row) -> int:
    found, names, masker = plan.reach, texts.masked_names(db), create_masker(db)
    forms = {
        form
        for row in found.written
        for form in (row["value"].strip(), masker.mask_text(row["value"], names.get(row["text_id"], ())).strip())
    }
    history.forget(db, found)
    erased = withdrawal.erase(
        db, found, plan.bans, {content_hash(text) for text in (*plan.erased_texts, *forms)}, forms, held
    )
    examples.erase(db, plan.filter_examples)
    if found.raters:
        aliases = redaction.redact_file_names(db, plan.file_names, plan.redactor)
        # A withheld source keeps its name, by which it is withheld.
        stems = {name.partition(".")[0]: alias for name, alias in aliases.items()}
        redaction.redact_sources(
            db, {stem: stems[stem] for stem in stems if not is_withheld([stem], config.release.withhold)}
        )
        redaction.redact_names(db, plan.redactor)
    retain_mentioned_names(db, [row["account"] for row in found.accounts if row["account"] in masker.accounts])
    meta.add_run(db, "withdraw", texts=found.texts, raters=found.raters)
    # Before the store commits: after a kill in between, the store still knows what to erase.
    if inbox.exists() or found.accounts:
        with inbox.transaction() as box:
            at_door.erase(box, found.items, found.texts, found.accounts, forms)
            shown_examples.erase(box, plan.filter_examples)
            if found.raters:
                server_redaction.redact_names(box, plan.redactor)
    return erased


def _copies(stored: list[Text], text_ids: list[str]) -> list[str]:
    firsts = near_duplicates.groups([text["original"] for text in stored]) if text_ids else []
    group_of = dict(zip((text["text_id"] for text in stored), firsts, strict=False))
    groups = {group_of[key] for key in text_ids if key in group_of}
    return [key for key, group in group_of.items() if group in groups and key not in text_ids]


def _notes(store: Store, held: Row, *, is_repeat: bool, has_items: bool, dry_run: bool) -> list[str]:
    places = {
        "releases": [
            place
            for row in held["releases"]
            for place in (
                *(row["folders"] or [f"{row['version'] or row['content_hash'][:12]} (moved or deleted)"]),
                *row["pushed"],
            )
        ],
        "remote projects": [f"{row['target']} {row['project'] or ''} at {row['address']}" for row in held["remotes"]],
        "servers of the models": held["models"],
        "backups": held["backups"],
        "files": held["files"],
    }
    notes = ["This was withdrawn before."] if is_repeat else []
    if paths := held["edited_protocols"]:
        notes.append(
            f"{'Would remove' if dry_run else 'Removed'} it from the examples in {listing(paths, len(paths))}."
        )
    if paths := held["deleted_backups"]:
        notes.append(f"{'Would delete' if dry_run else 'Deleted'} the backups from upgrades: {listing(paths)}.")
    notes += [f"Not erased from these {what}: {listing(found, len(found))}." for what, found in places.items() if found]
    if (held["files"] or held["edited_protocols"]) and (store.folder / ".git").exists():
        notes.append("Git's history was not searched. It keeps every committed version of these files.")
    if copies := held["copies"]:
        hint = " To erase a field that items share, give one of them with --field NAME." if has_items else ""
        notes.append(f"{counted(len(copies), 'near-duplicate')} still stored: {listing(copies)}.{hint}")
    return notes
