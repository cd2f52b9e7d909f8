"""How often the 95% interval of ordinal alpha holds the true value, for simulated raters on four points."""

import json
from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.stats import multivariate_normal, norm

from empdata.reports.agreement.alpha import alpha
from empdata.schemas.ratings import Ratings
from empdata.schemas.scale import Scale

SHARES = np.array([0.15, 0.3, 0.35, 0.2])
CUTS = norm.ppf(np.cumsum(SHARES)[:-1])
RUNS = 1000


def true_alpha(correlation):
    """Ordinal alpha is the correlation of two raters' mid-ranks, here from their exact joint distribution."""
    edges = np.r_[-9, CUTS, 9]
    below = multivariate_normal(cov=[[1, correlation], [correlation, 1]]).cdf(np.dstack(np.meshgrid(edges, edges)))
    ranks = np.cumsum(SHARES) - SHARES / 2 - 0.5
    return ranks @ np.diff(np.diff(below, axis=0), axis=1) @ ranks / (SHARES @ ranks**2)


def coverage(target, raters, items, gaps, rng):
    """A run that gives no interval counts as a miss."""
    correlation, held = brentq(lambda value: true_alpha(value) - target, 0.01, 0.99, xtol=1e-5), 0
    for _ in range(RUNS):
        hidden = np.sqrt(correlation) * rng.normal(size=(items, 1)) + np.sqrt(1 - correlation) * rng.normal(
            size=(items, raters)
        )
        item, rater = np.nonzero(rng.random((items, raters)) >= gaps)
        found = alpha(
            Ratings.from_codes(item, rater, np.searchsorted(CUTS, hidden[item, rater]) + 1.0, Scale("ordinal", 1, 4))
        )
        if not (found.interval[0] <= found.value <= found.interval[1] if found.interval else found.note):
            raise SystemExit(f"An interval misses its own estimate, or is missing without a reason: {found}")
        held += bool(found.interval and found.interval[0] <= target <= found.interval[1])
    return held / RUNS


if __name__ == "__main__":
    rng = np.random.default_rng(0)
    cells = {cell: coverage(*cell, rng) for cell in product((0.15, 0.4, 0.6, 0.8), (2, 3), (30, 100, 400), (0, 0.2))}
    shares = list(cells.values())
    print(
        json.dumps(
            {"cells": len(cells), "overall": round(np.mean(shares), 4), "lowest": min(shares), "highest": max(shares)}
        )
    )
    print("lowest cell (alpha, raters, items, gaps):", min(cells, key=cells.get))
