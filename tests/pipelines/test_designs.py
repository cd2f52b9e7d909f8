from collections import Counter
from itertools import chain, combinations
from math import comb

import pytest
from hypothesis import given
from hypothesis import strategies as st

from empdata.pipelines.sampling.designs import balanced_sets


def names(count, prefix="i"):
    return [f"{prefix}{number:03}" for number in range(count)]


def reached(sets):
    """The items that a chain of sets links to the first."""
    found = set(sets[0])
    for _ in sets:
        found.update(*(members for members in sets if found & set(members)))
    return found


@pytest.mark.parametrize(("count", "size", "times"), [(200, 2, 10), (100, 4, 8), (60, 3, 5), (120, 6, 4)])
def test_each_item_is_shown_as_often_as_asked_and_seldom_meets_another_twice(count, size, times):
    sets = balanced_sets(names(count), size, times, 0)
    shown = Counter(chain(*sets))
    assert set(shown) == set(names(count))
    assert set(shown.values()) <= {times, times + 1}
    assert len(sets) <= count * times / size + 1
    meetings = [pair for members in sets for pair in combinations(members, 2)]
    assert len(set(meetings)) >= 0.97 * len(meetings)


def test_a_small_group_gets_every_set_once_and_one_too_small_gets_none():
    assert sorted(balanced_sets(list("abcd"), 2, 10, 0)) == list(combinations("abcd", 2))
    assert balanced_sets(list("abc"), 4, 10, 0) == []


def test_the_seed_decides_the_design_and_the_order_of_the_items_does_not():
    assert balanced_sets(names(30), 3, 4, 1) == balanced_sets(names(30)[::-1], 3, 4, 1)
    assert set(balanced_sets(names(30), 3, 4, 1)) != set(balanced_sets(names(30), 3, 4, 2))


def test_items_that_come_later_meet_many_of_the_earlier_ones():
    first = balanced_sets(names(40), 2, 6, 0)
    added = balanced_sets(names(40) + names(40, "new"), 2, 6, 0, first)
    # One earlier item for every four later ones.
    assert sum(a[0] != b[0] for a, b in added) >= 40 / 4
    assert min(Counter(chain(*first, *added)).values()) >= 6


def test_an_item_that_has_left_is_in_no_new_set_and_links_nothing():
    added = balanced_sets(list("abcd"), 2, 1, 0, [("a", "b"), ("b", "gone"), ("gone", "c"), ("c", "d")])
    assert [[name in "ab" for name in members] for members in added] == [[True, False]]
    assert "gone" not in added[0]


@given(st.integers(0, 25), st.integers(2, 6), st.integers(1, 8), st.integers(0, 999))
def test_any_design_is_connected_has_no_set_twice_and_needs_nothing_more(spare, size, times, seed):
    items = names(size + spare)
    sets = balanced_sets(items, size, times, seed)
    assert {len(set(members)) for members in sets} == {size}
    assert len(set(map(frozenset, sets))) == len(sets)
    assert reached(sets) == set(items)
    assert min(Counter(chain(*sets)).values()) >= min(times, comb(len(items) - 1, size - 1))
    assert balanced_sets(items, size, times, seed + 1, sets) == []
