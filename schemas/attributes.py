"""The names and value types of attributes."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

# Without leading zeros, and with no more digits before the point than a float64 holds.
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?(e[-+][0-9]+)?")


def normalize_name(name: str) -> str:
    """Return the key that `System` and `system` share, as do `Prompt ID` and `prompt_id`."""
    return re.sub(r"[\s_-]+", "", name.casefold())


def find_name_aliases(records: Collection[Mapping[str, str]]) -> dict[str, str]:
    """Map the rarer spellings of each name to the most frequent one, unless a record has two values under them."""
    counts, spellings = Counter(name for record in records for name in record), defaultdict(list)
    for name in sorted(counts, key=lambda name: (counts[name], name), reverse=True):
        spellings[normalize_name(name)].append(name)
    return {
        alias: names[0]
        for names in spellings.values()
        if names[1:] and all(len({record[name] for name in names if name in record}) < 2 for record in records)
        for alias in names[1:]
    }


def parse_numbers(values: Collection[str]) -> dict[str, int] | dict[str, float]:
    """Map each of `values` to its number. Empty unless all are numbers, and converting them loses nothing."""
    if not all(map(_NUMBER.fullmatch, values)) or "-0" in values:
        return {}
    if all(value.lstrip("-").isdigit() for value in values):
        return {value: int(value) for value in values}
    numbers = {value: float(value) for value in values}
    # Trailing zeros are padding where all values have as many decimals. Otherwise 3.10 is a version.
    width = max(len(value.partition(".")[2]) for value in values)
    is_padded = all(value == f"{number:.{width}f}" for value, number in numbers.items())
    is_shortest = all(repr(number) in (value, f"{value}.0") for value, number in numbers.items())
    return numbers if is_padded or is_shortest else {}
