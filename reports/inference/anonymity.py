"""Blank raters' attributes until nobody is in a small group (k-anonymity, by suppressing cells)."""

from collections import Counter
from collections.abc import Mapping

SMALLEST_GROUP = 5
# A rater's value of each attribute. None is a value too: a reader sees who has a blank.
Profile = tuple[str | None, ...]


def without_small_groups(profiles: Mapping[str, Profile]) -> dict[str, Profile]:
    """Afterwards at least five raters have each profile, or else all are blank.

    A rater with a rare profile loses the last attribute, then the one before, and so on. If that leaves too few
    with nothing, others join them, the earliest in `profiles` first.
    """
    shown, width = dict(profiles), max(map(len, profiles.values()), default=0)
    for kept in reversed(range(width)):
        sizes, blanks = Counter(shown.values()), (None,) * (width - kept)
        shown = {key: one[:kept] + blanks if sizes[one] < SMALLEST_GROUP else one for key, one in shown.items()}
    blank = (None,) * width
    return shown | dict.fromkeys(_cover(shown, blank), blank)


def _cover(shown: Mapping[str, Profile], blank: Profile) -> list[str]:
    """Those who fill up the blank group: from the groups that can spare them, or else the whole of the smallest."""
    sizes = Counter(shown.values())
    lacking = SMALLEST_GROUP - sizes.pop(blank, SMALLEST_GROUP)
    if lacking <= 0 or not sizes:
        return []
    spare = []
    for key, profile in shown.items():
        if sizes[profile] > SMALLEST_GROUP:
            sizes[profile] -= 1
            spare.append(key)
            if len(spare) == lacking:
                return spare
    smallest = min(sizes, key=Counter(shown.values()).__getitem__)
    return [key for key, profile in shown.items() if profile == smallest]
