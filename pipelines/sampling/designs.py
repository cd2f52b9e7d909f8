"""Which items are shown side by side."""

import heapq
from collections.abc import Collection, Sequence
from itertools import combinations
from random import Random

from scipy.cluster.hierarchy import DisjointSet

# A set is made from this many of the least shown items for each of its places.
_WINDOW = 6


def balanced_sets(
    items: Sequence[str], size: int, times: int, seed: int, existing: Sequence[Sequence[str]] = ()
) -> list[tuple[str, ...]]:
    """The sets to add to `existing`, so that each item is in about `times` sets, and a chain of sets links all.

    No set comes twice, so an item of a small group may be in fewer. Linking may put an item in more.
    """
    names = sorted(set(items))
    if len(names) < size:
        return []
    # With the names in the seed, groups of one size don't all get the same pattern.
    rng, design, added = Random(f"{seed} {names[0]}"), _Design(names, size, times), []
    for members in existing:
        design.add(members)
    old = [name for name in names if design.shown[name]]
    # Items that came later would otherwise meet only each other, and hang on the rest by one comparison.
    for name in rng.sample(old, min(len(old), (len(names) - len(old)) // 4)):
        design.shown[name] = min(design.shown[name], times - 1)
        design.anchors.add(name)
    waiting = sorted((design.shown[name], rng.random(), name) for name in names)
    while waiting and (waiting[0][0] < times or design.linked.n_subsets > 1):
        is_linking = waiting[0][0] >= times
        window = [heapq.heappop(waiting)[2] for _ in range(min(_WINDOW * size, len(waiting)))]
        parts = {design.linked[name] for name in window}
        while is_linking and len(parts) < min(size, design.linked.n_subsets):
            window.append(heapq.heappop(waiting)[2])
            parts.add(design.linked[window[-1]])
        while not (found := design.unused_set(window)) and waiting:
            window.append(heapq.heappop(waiting)[2])
        if found:
            design.add(found)
            added.append(found)
        # An item for which no set is left waits no longer.
        for name in window if found else window[1:]:
            heapq.heappush(waiting, (design.shown[name], rng.random(), name))
    return added


class _Design:
    def __init__(self, names: list[str], size: int, times: int) -> None:
        self.size, self.times = size, times
        self.sets: set[frozenset[str]] = set()
        self.shown = dict.fromkeys(names, 0)
        self.met: dict[str, set[str]] = {name: set() for name in names}
        self.linked = DisjointSet(names)
        # Earlier items that are shown once more to meet later ones, which two of them in one set would waste.
        self.anchors: set[str] = set()

    def add(self, members: Collection[str]) -> None:
        self.sets.add(frozenset(members))
        # An earlier set may hold items that have since left the group.
        present = [name for name in members if name in self.shown]
        for name in present:
            self.shown[name] += 1
            self.met[name].update(present)
            self.linked.merge(name, present[0])

    def unused_set(self, window: list[str]) -> tuple[str, ...] | None:
        """The first item with the others that suit it best, one after the other."""
        chosen, others = window[:1], window[1:]
        while others and len(chosen) < self.size:
            parts = {self.linked[name] for name in chosen}
            others.sort(
                key=lambda name: (
                    self.shown[name] >= self.times,
                    self.linked.n_subsets > 1 and self.linked[name] in parts,
                    name in self.anchors and not self.anchors.isdisjoint(chosen),
                    len(self.met[name].intersection(chosen)),
                    self.shown[name],
                )
            )
            chosen.append(others.pop(0))
        sets = ((chosen[0], *partners) for partners in combinations(chosen[1:] + others, self.size - 1))
        return next((tuple(sorted(found)) for found in sets if frozenset(found) not in self.sets), None)
