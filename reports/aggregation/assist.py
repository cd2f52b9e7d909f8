"""A prior for each item's label, from its features and the other items' ratings."""

import numpy as np

from empdata.schemas.ratings import Floats


def cross_fitted(features: Floats, target: Floats, weight: Floats) -> Floats:
    """Each row of `target` as a ridge regression predicts it without that row, so no item's ratings count twice.

    Leaving one out has a closed form, which also picks the penalty.
    """
    root = np.sqrt(weight / weight.mean())[:, None]
    centre = np.average(target, axis=0, weights=weight)
    basis, strength, _ = np.linalg.svd(
        root * (features - np.average(features, axis=0, weights=weight)), full_matrices=False
    )
    wanted = root * (target - centre)
    projected, squares, best = basis.T @ wanted, basis**2, wanted
    for penalty in max(np.mean(strength**2), 1e-12) * np.logspace(-2, 3, 21):
        kept = strength**2 / (strength**2 + penalty)
        leverage = (squares @ kept)[:, None] + root**2 / len(root)
        missed = (wanted - basis @ (kept[:, None] * projected)) / (1 - leverage)
        if (missed**2).sum() < (best**2).sum():
            best = missed
    found: Floats = target - best / root
    return found
