"""The bi-encoder's losses. `targets` and `weights` have a row for each pair and a column for each question."""

from typing import Any

import torch

# Two pairs' cosines differ by about 0.15. Times this, that gives odds of 2 to 1, which is as sure as crowd labels are.
_SHARPNESS = 5


def squared_error(cosines: Any, targets: Any, weights: Any) -> Any:
    """NaN is no label."""
    return (weights * (cosines[:, None] - targets.nan_to_num()) ** 2)[~targets.isnan()].mean()


def ranking(cosines: Any, targets: Any, weights: Any) -> Any:
    """RankNet's: of any two pairs in the batch, the one with the higher label should have the higher cosine."""
    is_higher = targets[:, None] > targets[None]
    each = torch.nn.functional.softplus(_SHARPNESS * (cosines[None] - cosines[:, None]))
    return (each[..., None] * weights[:, None] * weights[None])[is_higher].sum() / is_higher.sum().clamp(min=1)


LOSSES = {"squared-error": squared_error, "ranking": ranking}
