"""Work out what a withdrawal erases, what it bans, and what identifies the erased data in a file."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from empdata.corpora.store import examples, raters, redaction, withdrawal
from empdata.corpora.store.bans import Bans, hash_in_context, hash_text, select_banned_fields
from empdata.corpora.store.database import Db
from empdata.corpora.store.imported_items import content_key
from empdata.schemas.hashing import content_hash
from empdata.schemas.protocol import Example, Protocol
from empdata.schemas.records import Item, Text
from empdata.schemas.redaction import NameRedactor
from empdata.schemas.revised_text import get_earlier_forms
from empdata.schemas.text_matching import TextMatcher, compact_text, is_distinctive, measure_width, select_fragments

# A shorter written answer, such as "Good", is found only through its rater's pseudonym.
_MIN_ANSWER_WIDTH = 8


@dataclass(frozen=True)
class WithdrawalPlan:
    reach: withdrawal.Reach
    # The imported items in `reach`.
    item_ids: set[str]
    # Original and masked.
    erased_texts: set[str]
    # Earlier bans too.
    bans: Bans
    redactor: NameRedactor
    # Of the files that brought the raters' ratings.
    file_names: set[str]
    matcher: TextMatcher

    def filter_examples(self, protocol: Protocol) -> list[Example]:
        kept = self.bans.filter_examples(protocol)
        return [example.model_copy(update={"why": self.redactor.redact("why", example.why)}) for example in kept]


def plan_withdrawal(
    db: Db,
    texts: Sequence[Text],
    items: Mapping[str, Item],
    text_ids: Collection[str],
    fields_by_item: Mapping[str, Sequence[str]],
    rater_ids: Sequence[str],
) -> WithdrawalPlan:
    """`fields_by_item` has the imported items to erase, each with the fields to ban; none means all."""
    words = withdrawal.reach(db, text_ids, rater_ids).words
    item_ids, named_texts = _select_items(items, fields_by_item, [*filter(is_distinctive, words)])
    kept_fields = [text for key in items.keys() - item_ids for text in _list_forms(items[key])] if item_ids else []
    kept_hashes = set(map(hash_text, kept_fields))
    banned, groups = set(named_texts), list[Collection[str]]()
    hashes = set(Bans.from_database(db).hashes)
    for key in item_ids:
        originals, masked = items[key]["originals"], items[key]["fields"]
        banned |= {masked[name] for name in masked if originals[name] in named_texts and is_distinctive(masked[name])}
    for key, field_names in fields_by_item.items():
        for fields in (items[key]["originals"], items[key]["fields"]):
            banned.update(() if field_names else select_banned_fields(fields, kept_hashes))
            if not field_names or list(fields)[-1] in field_names:
                # A stock phrase identifies the item only beside its context.
                context, judged = next(iter(fields.values())), list(fields.values())[-1]
                groups.append([judged] if is_distinctive(judged) else [context, judged])
                hashes |= {content_key(fields), *([hash_in_context(context, judged)] if len(fields) == 2 else [])}

    for item in (items[key] for key in item_ids):
        shown = [text for name, text in item["fields"].items() if item["originals"][name] in banned]
        banned.update(form for text in shown for form in get_earlier_forms(text) if is_distinctive(form))

    banned_hashes = {hash_text(text) for text in banned if is_distinctive(text)}
    copies = [text["text_id"] for text in texts if hash_text(text["original"]) in banned_hashes] if item_ids else []
    text_ids = {*text_ids, *copies}
    found = withdrawal.reach(db, text_ids, rater_ids)
    banned.update(found.words)
    erased_ids = set(found.texts)
    kept_texts = [text["original"] for text in texts if text["text_id"] not in erased_ids] + kept_fields
    banned |= _select_excerpts(examples.list_texts(db), banned, kept_texts)
    bans = Bans(frozenset({*hashes, *map(hash_text, banned), *map(content_hash, banned)}))
    found = withdrawal.reach(db, text_ids, rater_ids, [*item_ids, *withdrawal.list_gold_copies(db, bans)])

    answers = {*(row["value"] for row in found.written), *withdrawal.list_remarks(db, found)}
    answers = {answer for answer in answers if measure_width(answer) >= _MIN_ANSWER_WIDTH}
    answers -= withdrawal.select_shared_answers(db, found, answers)
    names = [row["account"] for row in found.accounts]
    redactor = _build_redactor(db, rater_ids)
    file_names = redaction.list_rating_files(db, rater_ids, redactor)
    needles = {*banned, *answers, *names, *rater_ids, *file_names}
    groups += [[needle] for needle in needles if needle.strip()]
    matcher = TextMatcher(groups, select_fragments(banned, kept_texts))
    return WithdrawalPlan(found, item_ids, banned, bans, redactor, file_names, matcher)


def _list_forms(item: Item) -> set[str]:
    return {*item["originals"].values(), *item["fields"].values()}


def _select_items(
    items: Mapping[str, Item], fields_by_item: Mapping[str, Sequence[str]], words: Collection[str]
) -> tuple[set[str], set[str]]:
    """Return the ids of all items to erase, and the texts that are withdrawn wherever they occur."""
    named_texts = set(words)
    for key, names in fields_by_item.items():
        fields = items[key]["originals"]
        # A stock phrase as the last of several fields was written anew for each item that has it.
        named_texts |= {
            fields[name] for name in names if is_distinctive(fields[name]) or list(fields)[1:][-1:] != [name]
        }
    hashes, item_ids = set(map(hash_text, named_texts)), set(fields_by_item)
    for key, item in items.items() if hashes else ():
        if matching := {text for text in item["originals"].values() if hash_text(text) in hashes}:
            item_ids.add(key)
            named_texts |= matching
    return item_ids, named_texts


def _select_excerpts(candidates: Collection[str], banned: Collection[str], kept_texts: Sequence[str]) -> set[str]:
    """Return the `candidates` that are part of a `banned` text or contain one, unless a kept text has them too."""
    compacted = [compact_text(text) for text in banned if is_distinctive(text)]
    excerpts = {
        text: part
        for text in filter(is_distinctive, set(candidates).difference(banned))
        if (part := compact_text(text)) and any(part in whole or whole in part for whole in compacted)
    }
    for kept in map(compact_text, kept_texts if excerpts else ()):
        excerpts = {text: part for text, part in excerpts.items() if part not in kept}
    return set(excerpts)


def _build_redactor(db: Db, rater_ids: Collection[str]) -> NameRedactor:
    """A model's name stays, since it may also be the name of a system under test."""
    people = [row for row in raters.every(db) if row["account"] and row["kind"] != "model"]
    return NameRedactor(
        {str(row["account"]): row["rater_id"] for row in people if row["rater_id"] in rater_ids},
        [str(row["account"]) for row in people if row["rater_id"] not in rater_ids],
    )
