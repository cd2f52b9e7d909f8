"""Compares the option labels of a question's versions, to distinguish a rewording from a new scale."""

import re
from collections.abc import Mapping, Sequence

from empdata.schemas.hashing import digest

# One version's label for each stored value.
type Options = Mapping[str, str]
# The versions of each scale, by scale id. The most recently used scale is last, and a question's first scale has id "".
type ScaleHistory = Mapping[str, Sequence[Options]]


def index_by_label(options: Options) -> dict[str, str]:
    """Maps each label to its value, ignoring letter case, punctuation and a repeat of the value, as in "1 - Never"."""
    values_by_label: dict[str, list[str]] = {}
    for value, label in options.items():
        words, prefix = re.findall(r"\w+|[^\w\s.,:;!?()\[\]=–—-]", label.casefold()), value.lstrip("-")
        if prefix.isdigit() and len(words) > 1:
            words = words[1:] if words[0] == prefix else words[:-1] if words[-1] == prefix else words
        values_by_label.setdefault(" ".join(words), []).append(value)
    return {label: values[0] for label, values in values_by_label.items() if len(values) == 1}


def has_moved_labels(old: Options, new: Options) -> bool:
    """Whether a label of `old` belongs to a different value in `new`."""
    new_values = index_by_label(new)
    return any(new_values.get(label, value) != value for label, value in index_by_label(old).items())


def select_scale_id(history: ScaleHistory, options: Options) -> str:
    """The id of the scale in `history` that `options` rewords, or a new id if labels moved relative to every scale.

    Among several candidates, the one that shares the most labels wins, and then the most recently used.
    """
    labels = index_by_label(options)
    shared_label_counts = {
        scale_id: max(len(labels.keys() & index_by_label(version).keys()) for version in versions)
        for scale_id, versions in reversed(list(history.items()))
        if not any(has_moved_labels(version, options) for version in versions)
    }
    new_id = digest(sorted(labels.items()), list(history))[:12] if history else ""
    return max(shared_label_counts, key=shared_label_counts.__getitem__, default=new_id)


def map_values(old_versions: Sequence[Options], new_versions: Sequence[Options]) -> dict[str, str]:
    """Maps each value of the old scale to the value that has its label in the new one, where there is such a value."""
    new_values = {label: value for version in new_versions for label, value in index_by_label(version).items()}
    return {
        value: new_values[label]
        for version in old_versions
        for label, value in index_by_label(version).items()
        if label in new_values
    }
