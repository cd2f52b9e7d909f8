"""A study's `Masker`: its raters' accounts, and the names that a model finds in its texts."""

from collections.abc import Callable, Mapping, Sequence

from empdata.corpora.store import judgments, masks, texts
from empdata.corpora.store.database import Db, Store
from empdata.pipelines.cleaning.cached import cached_scores
from empdata.pipelines.cleaning.masking import Masker
from empdata.pipelines.engines import Engine
from empdata.schemas.config import ComputeConfig, FieldSettings
from empdata.schemas.errors import EmpdataError, quoted
from empdata.schemas.extras import require_extra
from empdata.schemas.records import Fields, Text

# By a text's content hash, the people's names in it.
NamesByHash = Mapping[str, Sequence[str]]


def create_masker(db: Db, names_by_hash: NamesByHash | None = None) -> Masker:
    """Return a masker that also knows the accounts of the study's raters."""
    return Masker(masks.list_accounts(db), names_by_hash)


def find_names(engine: Engine, model: str | None, candidates: Sequence[Text]) -> NamesByHash:
    """Run `model`, if there is one, on those of `candidates` that it has not seen."""
    if not model:
        return {}
    names = cached_scores(engine, masks.NAMES_SCORER + model, candidates, lambda: _load_name_finder(model))
    return {text["content_hash"]: names[text["text_id"]] for text in candidates if names[text["text_id"]]}


def find_all_names(store: Store, settings: FieldSettings) -> NamesByHash:
    """Return the names in all texts and fields. Without `names_model`, names that an earlier run masked stay so."""
    if not settings.mask:
        return {}
    with store.read() as db:
        if not settings.names_model:
            return masks.get_masked_names(db)
        candidates = masks.list_originals(db)
    return find_names(Engine(store, ComputeConfig()), settings.names_model, candidates)


def shown_fields(db: Db, settings: FieldSettings) -> Fields:
    """Summaries and features as others may see them: they can repeat what was masked in their text."""
    fields = judgments.fields(db, settings.summarizer)
    if settings.mask and fields:
        masker, names = create_masker(db), texts.masked_names(db)
        for of_text in fields.values():
            for text_id, field in of_text.items():
                field["value"] = masker.mask_text(field["value"], names.get(text_id, ()))
    return fields


def _load_name_finder(model: str) -> Callable[[Sequence[str]], list[list[str]]]:
    require_extra("names", "personal.names_model", "transformers", "torch")
    from transformers import pipeline

    try:
        tagger = pipeline("token-classification", model=model, aggregation_strategy="first", stride=64)
    except Exception as error:  # The Hub, the tokenizer and the model each raise their own.
        raise EmpdataError(f"personal.names_model {quoted(model)} could not be loaded: {quoted(error, 300)}") from error

    def find(batch: Sequence[str]) -> list[list[str]]:
        people = [
            [text[one["start"] : one["end"]] for one in tagger(text) if one["entity_group"].startswith("PER")]
            for text in batch
        ]
        # Each part too: a summary may use only the first name.
        return [sorted({part for name in found for part in (name, *name.split()) if len(part) > 1}) for found in people]

    return find
