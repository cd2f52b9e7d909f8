"""Would other answers give the same scores?"""

from collections.abc import Callable

import numpy as np

from empdata.reports.estimate import Estimate
from empdata.reports.ranking.scores import Scores
from empdata.schemas.comparisons import Comparisons


def split_half(c: Comparisons, method: Callable[[Comparisons], Scores], seed: int = 0) -> Estimate:
    """The mean Pearson correlation between the scores from two random halves of the answers. 1 is perfect."""
    c, rng, found = c.in_order(), np.random.default_rng(seed), []
    # The more answers there are, the less one split differs from the next.
    splits = min(max(50_000 // max(len(c), 1), 3), 100)
    for _ in range(splits):
        is_first = rng.permutation(len(c)) % 2 == 0
        halves = np.array([method(c.where(half)).score for half in (is_first, ~is_first)])
        halves = halves[:, np.isfinite(halves).all(axis=0)]
        # Two points always correlate by 1 or -1.
        if halves.shape[1] > 2 and np.ptp(halves, axis=1).min() > 1e-6:
            found.append(np.corrcoef(halves)[0, 1])
    if len(found) <= splits / 2:
        return Estimate.undefined("it takes three candidates that are in both halves of the answers, and not all tied")
    return Estimate(float(np.mean(found)))
