"""Which raters are models, and what they answered: shared by `estimate` and `sample-audit`."""

import re
import shlex
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from empdata.corpora.formats.table import plain_name
from empdata.corpora.ratings.columns import SUMMARY
from empdata.corpora.ratings.ids import loose_key
from empdata.schemas.errors import InputError, listing, quoted
from empdata.schemas.ratings import Mask, Ratings

# These match a rater's name in lower case: a family that is no first name, or one with a version, size or tier.
_MODEL_NAME = re.compile(
    r"(?<![a-z0-9])((chat)?gpt|llm|llama|deepseek|openai|anthropic|qwen|mi[sx]tral|gemini|(ro|de)?berta?-(base|large))"
    r"(?![a-z])|(?<![a-z0-9])(claude|gemma|phi|grok|glm|olmo|falcon|vicuna|prometheus)"
    r"(-v?\d(?!\d)|[_ ]?\d\.\d|[-_ \d.]*(\db|opus|sonnet|haiku|mini)\b)|[-_:]\d{1,3}b[-_](instruct|chat|it)\b"
)
# A person may be called so too, so these count only for a rater who, unlike others, answered nearly all items.
_AMBIGUOUS_NAME = re.compile(
    r"(?<![a-z])(claude|gemma|phi|grok|opus|sonnet|haiku|model|classifier|ai|bot|auto)(?![a-z])|^o\d(-|$)"
)
_MIN_ITEM_SHARE = 0.9


@dataclass(frozen=True)
class Models:
    """The raters that are no people."""

    # Those whose answers stand in for people's. Several are averaged.
    chosen: Collection[str]
    every: Collection[str]


def models_among(ratings: Ratings, named: Collection[str], names: Mapping[str, Collection[str]] = {}) -> Models:
    """`names` has what else a workspace calls each rater. Without a name, the one model that there is."""
    ratings.need_raters("Telling a model's ratings from people's")
    every = set(ratings.where(ratings.has("kind", "model")).raters)
    chosen = set[str]()
    for name in named:
        found = [name] if name in ratings.raters else [one for one in sorted(every) if name in names.get(one, ())]
        if len(found) > 1:
            raise InputError(f"--model-rater: {quoted(name)} has rated in several ways. Give one of {listing(found)}.")
        if not found:
            called = [" or ".join(sorted({one, *names.get(one, ())})) for one in sorted(every)]
            if called:
                raise InputError(f"--model-rater: there is no rater {quoted(name)}. The models are {listing(called)}.")
            ratings.check_raters("--model-rater", [name])
        chosen.add(found[0])
    if not chosen and not every:
        raise InputError("No model has rated these items. Run `empdata annotate`, or name a rater with --model-rater.")
    # A file may call the kind "llm" or "judge".
    kinds = ratings.where(ratings.by_raters(chosen)).distinct("kind") - {"human", "simulated"}
    if ratings.distinct("kind") - kinds:
        every |= set(ratings.where(ratings.has("kind", *kinds)).raters)
    models = Models(chosen or every, every | chosen)
    _check_unnamed_models(ratings.counted, models)
    return models


def of_people(ratings: Ratings, models: Models) -> Ratings:
    return replace(ratings.where(~ratings.by_raters(models.every)), notes=drop_mixing_notes(ratings.notes))


def drop_mixing_notes(notes: list[str]) -> list[str]:
    """Return `notes` without the readers' warning of people's and models' ratings in one figure."""
    return [note for note in notes if not note.startswith("These figures mix")]


def select_unanswered(ratings: Ratings, models: Models, question: str, rated_items: Collection[str]) -> pd.DataFrame:
    """Return the `item`, and perhaps `group`, of each item outside `rated_items` that a model's row left empty."""
    frames = [
        rows[rows["rater"].isin(models.every)] if "rater" in rows else rows
        for rows in ratings.unanswered.get(question, [])
    ]
    rows = pd.concat([pd.DataFrame({"item": []}, dtype="string"), *frames]).drop_duplicates("item")
    if rows.empty or (rows := rows[~rows["item"].astype(object).isin(set(rated_items))]).empty:
        return rows
    keys = set(map(loose_key, rated_items))
    return rows[[loose_key(item) not in keys and not SUMMARY.fullmatch(plain_name(item)) for item in rows["item"]]]


def _check_unnamed_models(ratings: Ratings, models: Models) -> None:
    """Raise InputError if a rater of unknown kind looks like a model, by its name or by what it rated."""
    is_model = ratings.by_raters(models.every)
    is_unknown = ~is_model & ~ratings.has("kind", *ratings.distinct("kind"))
    if not is_unknown.any() or not is_model.any():
        return
    has_model_answer = np.bincount(ratings.item, is_model) > 0
    cells = np.unique((ratings.rater * len(ratings.items) + ratings.item)[has_model_answer[ratings.item]])
    item_counts = np.bincount(cells // len(ratings.items), minlength=len(ratings.raters))
    is_complete = item_counts >= _MIN_ITEM_SHARE * has_model_answer.sum()
    is_partial = ~is_model & ~is_complete[ratings.rater]
    is_sibling = _find_model_siblings(ratings, is_model, is_partial)
    # Several people who share a sample are an audit. One may be the second coder beside a person who rated all.
    has_audit = len(np.unique(ratings.rater[is_partial])) > 1 and (
        len(np.unique(ratings.item[is_partial])) <= has_model_answer.sum() / 2
    )

    def is_suspect(index: int) -> bool:
        name = ratings.raters[index].casefold()
        is_ambiguous = _AMBIGUOUS_NAME.search(name) and is_partial.any()
        return bool(
            _MODEL_NAME.search(name) or (is_complete[index] and (has_audit or is_sibling[index] or is_ambiguous))
        )

    suspects = [ratings.raters[index] for index in np.unique(ratings.rater[is_unknown]) if is_suspect(index)]
    if suspects:
        flags = shlex.join(part for name in suspects for part in ("--exclude", name))
        raise InputError(
            f"--model-rater doesn't name {listing([quoted(name) for name in suspects])}, which may be a model, and a "
            f"model's ratings must not count as people's.\nTo leave them out, give {flags}. To average several models, "
            "repeat --model-rater. If they are people's, add a column `kind` with human or model in each row."
        )


def _find_model_siblings(ratings: Ratings, is_model: Mask, is_partial: Mask) -> Mask:
    """Return which raters share a file or the first word of their name with a model, and with no partial rater.

    `is_partial` marks the ratings of raters who answered only some items. Sharing is no evidence unless
    some rater is left over to be a person.
    """
    is_sibling = np.zeros(len(ratings.raters), bool)
    first_words = pd.Series(ratings.raters).str.casefold().str.extract(r"^([^\W\d_]*)")[0]
    for codes in (pd.factorize(ratings.column("table"))[0], pd.factorize(first_words)[0][ratings.rater]):
        is_shared = np.isin(codes, np.setdiff1d(codes[is_model], codes[is_partial]))
        if (~is_model & ~is_shared).any():
            is_sibling[ratings.rater[is_shared]] = True
    return is_sibling
