"""The papers' tests, from SciPy, each with an effect size and its 95% interval."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, stats

from empdata.reports.estimate import Estimate
from empdata.reports.inference.bootstrap import interval, resampled
from empdata.schemas.outcome import Row

Sample = NDArray[np.float64]
FEWEST = 4
_RESAMPLES = 2000
_UNDEFINED = Estimate.undefined("undefined: too few participants, or their scores don't vary")


@dataclass(frozen=True)
class Result:
    n: int
    effect_name: str
    effect: Estimate = _UNDEFINED
    statistic: float | None = None
    p: float | None = None

    @property
    def columns(self) -> Row:
        test = {"n": self.n, "effect_name": self.effect_name, "statistic": self.statistic, "p": self.p}
        return test | self.effect.columns("effect") | {"note": self.effect.note}


def paired_t(a: Sample, b: Sample, alternative: str) -> Result:
    """Cohen's d is the mean difference over the differences' standard deviation; its interval is the noncentral t's."""
    size, name = len(a), "Cohen's d"
    if size < FEWEST or not np.ptp(_differences(a, b)):
        return Result(size, name)
    found = stats.ttest_rel(a, b, alternative=alternative)
    t = float(found.statistic)

    def end(share: float) -> float:
        def excess(shift: float) -> float:
            # Far from t, SciPy gives NaN for what is 0 or 1.
            return float(np.nan_to_num(stats.nct.cdf(t, size - 1, shift), nan=float(shift < t)) - share)

        return float(optimize.brentq(excess, t - abs(t) - 5, t + abs(t) + 5) / size**0.5)

    return Result(size, name, Estimate(t / size**0.5, (end(0.975), end(0.025))), t, float(found.pvalue))


def wilcoxon(a: Sample, b: Sample, alternative: str) -> Result:
    """Zero differences are left out of the ranks."""
    differences, name = _differences(a, b), "rank-biserial r"
    if len(a) < FEWEST or not differences.any():
        return Result(len(a), name)

    def effect(drawn: Sample, axis: int = -1) -> Sample:
        ranks = np.maximum(stats.rankdata(abs(drawn), axis=axis) - (drawn == 0).sum(axis, keepdims=True), 0)
        share: Sample = (np.sign(drawn) * ranks).sum(axis) / np.maximum((ranks * (drawn != 0)).sum(axis), 1)
        return share

    found = stats.wilcoxon(differences, alternative=alternative)
    return Result(len(a), name, _bootstrapped(effect, differences), float(found.statistic), float(found.pvalue))


def mann_whitney(a: Sample, b: Sample, alternative: str) -> Result:
    size, name = len(a) + len(b), "rank-biserial r"
    if min(len(a), len(b)) < FEWEST / 2 or not np.ptp(np.r_[a, b]):
        return Result(size, name)

    def effect(first: Sample, second: Sample, axis: int = -1) -> Sample:
        ranks = stats.rankdata(np.concatenate([first, second], axis), axis=axis)[..., : len(a)].sum(axis)
        share: Sample = (2 * ranks - len(a) * (len(a) + 1)) / (len(a) * len(b)) - 1
        return share

    found = stats.mannwhitneyu(a, b, alternative=alternative)
    return Result(size, name, _bootstrapped(effect, a, b), float(found.statistic), float(found.pvalue))


def spearman(a: Sample, b: Sample, alternative: str) -> Result:
    """The interval is Fisher's, with Bonett and Wright's variance."""
    if len(a) < FEWEST or not np.ptp(a) or not np.ptp(b):
        return Result(len(a), "rho")
    found = stats.spearmanr(a, b, alternative=alternative)
    rho = float(found.statistic)
    reach = 1.959964 * np.sqrt((1 + rho**2 / 2) / (len(a) - 3)) * np.array([-1, 1])
    low, high = np.tanh(np.arctanh(np.clip(rho, -1 + 1e-15, 1 - 1e-15)) + reach).tolist()
    return Result(len(a), "rho", Estimate(rho, (low, high)), rho, float(found.pvalue))


TESTS: dict[str, Callable[[Sample, Sample, str], Result]] = {
    "paired-t": paired_t,
    "wilcoxon": wilcoxon,
    "mann-whitney": mann_whitney,
    "spearman": spearman,
}


def _differences(a: Sample, b: Sample) -> Sample:
    """Rounded, so that equal differences of means tie."""
    return np.round(a - b, 10)


def _bootstrapped(effect: Callable[..., Sample], *samples: Sample) -> Estimate:
    return Estimate(float(effect(*samples)), interval(resampled(effect, samples, _RESAMPLES, seed=0)))
