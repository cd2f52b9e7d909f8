"""Coverage of Gwet's AC1 and AC2 with `agreement --new-raters`, on the simulated ratings of new_rater_coverage.py."""

from itertools import product

import numpy as np
from _timing import print_table
from new_rater_coverage import ANSWERS, DESIGNS, PEOPLE, answers, population, who_rates_what

from empdata.reports.agreement.kappa import gwet
from empdata.reports.agreement.new_raters import for_new_raters
from empdata.schemas.ratings import Ratings

RUNS, SEED = 2000, 20270108
RATERS, ITEMS = 10, 200


def measure_coverage(design, people, scale, shares, truth, rng):
    """Return the share of runs whose interval holds `truth`, by coefficient. A missing interval is a miss."""
    weights = {"gwet_ac1": None} | ({"gwet_ac2": "quadratic"} if scale.is_ordered else {})
    hits = dict.fromkeys(weights, 0)
    for _ in range(RUNS):
        item, rater = who_rates_what(design, RATERS, ITEMS, rng)
        ratings = Ratings.from_codes(item, rater, answers(item, rater, people, shares, rng), scale)
        for name, estimate in for_new_raters(ratings, {name: gwet(ratings, weights[name]) for name in weights}).items():
            hits[name] += bool(estimate.interval and estimate.interval[0] <= truth[name] <= estimate.interval[1])
    return {name: count / RUNS for name, count in hits.items()}


if __name__ == "__main__":
    rng, cells = np.random.default_rng(SEED), []
    for (kind, people), (answer, (scale, shares)) in product(PEOPLE.items(), ANSWERS.items()):
        truth = population(people, scale, shares, rng)
        for design in DESIGNS:
            coverage = measure_coverage(design, people, scale, shares, truth, rng)
            cells += [[name, kind, answer, design, f"{share:.1%}"] for name, share in coverage.items()]
    print_table(sorted(cells), ["coefficient", "raters", "answers", "design", "covers"])
