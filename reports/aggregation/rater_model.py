"""A model for scales: a rating is the item's value times the rater's slope, plus their bias and their own noise.

A rating at an end of the scale means "this far, or further", as in a Tobit model. The fit is by expectation propagation
(Minka 2001): each rating is held against what all the others predict for it, and then tells its item and its rater.
"""

from collections.abc import Callable

import numpy as np
from scipy.special import erfcx, ndtr

from empdata.reports.aggregation.labels import Labels
from empdata.schemas.ratings import Codes, Floats, Ratings, sums

# A rater's noise starts as this many ratings of the usual noise.
SHRINKAGE = 10.0
# Without a slope, someone who always gives the same answer would pass for the least noisy rater.
SLOPE_SPREAD = 0.3
# Someone who stretches the scale stretches this share of their noise with it.
STRETCHED_NOISE = 0.5
ROUNDS, SETTLED = 100, 1e-3
# As shares of the ratings' variance. The usual one stands in where no item has two ratings.
_USUAL_SIGNAL, _LEAST_SIGNAL = 0.3, 0.1
# Full steps can swing back and forth.
_STEP = 0.7

# From a noisy value and a weight for each item, a guess at each item's value that owes nothing to its own.
Predictor = Callable[[Floats, Floats], Floats]


def rater_model(ratings: Ratings, predict: Predictor | None = None) -> Labels:
    """Each item's expected value on the scale's own units, and its standard deviation.

    A label with few ratings is drawn toward the overall mean, or toward what `predict` makes of the other items, as far
    as the raters' noise warrants.
    """
    size, centre, unit = ratings.sizes, ratings.value.mean(), ratings.value.std()
    if not np.ptp(ratings.value):
        return Labels(np.full(len(size), centre), np.zeros(len(size)), None, np.zeros(len(size)), size / (size + 1))
    fit = _Fit(ratings.item, ratings.rater, (ratings.value - centre) / unit)
    fit.settle()
    if predict:
        precision = np.maximum(fit.items.precision, 1e-9)
        fit.items.guess = predict(fit.items.total / precision, 1 / (1 / precision + fit.items.spread))
        fit.settle()
    label, steepness, information = fit.on_scale()
    error = unit * steepness * np.sqrt(fit.items.doubt)
    return Labels(
        np.clip(centre + unit * label, ratings.value.min(), ratings.value.max()),
        error,
        risk=error**2,
        remaining=np.maximum(1 / (1 + fit.items.doubt * information / fit.usual), size / (size + 1)),
        worth=fit.slope**2 / fit.noise,
    )


class _Effects:
    """Normal beliefs about the items' values or the raters' biases, and what each rating has added to them."""

    def __init__(self, of: Codes) -> None:
        self.of, self.sizes, self.spread = of, np.bincount(of), 1.0
        self.guess, self.precision, self.total = np.zeros((3, len(self.sizes)))
        self._precisions, self._totals = np.zeros((2, len(of)))

    @property
    def doubt(self) -> Floats:
        found: Floats = 1 / (self.precision + 1 / self.spread)
        return found

    @property
    def mean(self) -> Floats:
        found: Floats = self.doubt * (self.total + self.guess / self.spread)
        return found

    def without_own(self) -> tuple[Floats, Floats]:
        """For each rating, the mean and variance that the other ratings give."""
        doubt = 1 / ((self.precision + 1 / self.spread)[self.of] - self._precisions)
        return doubt * ((self.total + self.guess / self.spread)[self.of] - self._totals), doubt

    def hear(self, mean: Floats, doubt: Floats, pull: Floats, firmness: Floats) -> float:
        """Take in each rating. Gives the shift that all effects had in common, which belongs to the overall mean."""
        gain = _STEP / (1 - doubt * firmness)
        self._precisions = (1 - _STEP) * self._precisions + gain * firmness
        self._totals = (1 - _STEP) * self._totals + gain * (pull + mean * firmness)
        self.precision, self.total = sums(self.of, self._precisions), sums(self.of, self._totals)
        shift = float((self.mean - self.guess).mean())
        self._totals -= shift * self._precisions
        self.total -= shift * self.precision
        return shift

    def covariance(self, values: Floats, otherwise: float) -> float:
        """The mean product of two ratings in one group: the variance of whatever they have in common."""
        if self.sizes.max() < 2:
            return otherwise
        products = sums(self.of, values) ** 2 - sums(self.of, values**2)
        return float((products / np.maximum(self.sizes - 1, 1)).sum() / self.sizes[self.sizes > 1].sum())


class _Fit:
    def __init__(self, item: Codes, rater: Codes, value: Floats) -> None:
        self.items, self.biases, self.centre, self.usual = _Effects(item), _Effects(rater), 0.0, 0.5
        self.slope, self.noise = np.ones(len(self.biases.sizes)), np.full(len(self.biases.sizes), self.usual)
        self.low, self.high, self.margin = value.min(), value.max(), _margin(value)
        self.ends = np.flatnonzero(((value == self.low) | (value == self.high)) & (self.margin > 0))
        self.side = np.where(value[self.ends] == self.high, 1.0, -1.0)
        self.value, self.unbounded = value.copy(), value.copy()
        self.value[self.ends] -= self.side * self.margin

    def settle(self) -> None:
        for _ in range(ROUNDS):
            before = self.items.mean
            self._round()
            if np.sqrt(np.mean((self.items.mean - before) ** 2)) < SETTLED:
                break

    def _round(self) -> None:
        items, biases, rater = self.items, self.biases, self.biases.of
        # By moments, and not by EM, which lets them sink to nothing when items and raters have few ratings each.
        rest, whole = self.unbounded - self.unbounded.mean() - items.guess[items.of], self.unbounded.var()
        items.spread = max(items.covariance(rest, _USUAL_SIGNAL * whole), _LEAST_SIGNAL * whole)
        biases.spread = max(biases.covariance(rest, 0), 1e-4)

        (truth, doubt), (bias, bias_doubt), slope = items.without_own(), biases.without_own(), self.slope[rater]
        expected, variance = self.centre + slope * truth + bias, slope**2 * doubt + bias_doubt + self.noise[rater]
        pull, firmness = _surprise(self.value - expected, variance, self.ends, self.side)
        self.unbounded[self.ends] = expected[self.ends] + variance[self.ends] * pull[self.ends]
        self.centre += items.hear(truth, doubt, slope * pull, slope**2 * firmness)
        self.centre += biases.hear(bias, bias_doubt, pull, firmness)

        # A step of Fisher scoring for the slopes, and one of EM for the noise.
        excess, reach = pull**2 - firmness, slope * doubt
        gradient = sums(rater, pull * truth + excess * reach) - (self.slope - 1) / SLOPE_SPREAD**2
        curvature = sums(rater, firmness * (truth**2 + 2 * firmness * reach**2)) + 1 / SLOPE_SPREAD**2
        self.slope += _STEP * gradient / curvature
        count, stretch = self.noise * sums(rater, firmness), 1 + STRETCHED_NOISE * (self.slope**2 - 1)
        squares = self.noise**2 * sums(rater, pull**2)
        self.usual = max((squares / stretch).sum() / count.sum(), self.margin**2 / 30, 1e-6)
        self.noise = (squares + SHRINKAGE * self.usual * stretch) / (count + SHRINKAGE)

    def on_scale(self) -> tuple[Floats, Floats, Floats]:
        """For each item: its mean rating, how fast that moves with its value, and how much one more rating tells.

        The last two are 1 far from the ends, and less near them.
        """
        truth = self.items.mean
        middle = self.centre + truth * np.average(self.slope, weights=self.biases.sizes)
        if not self.margin:
            return middle, np.ones(len(truth)), np.ones(len(truth))
        scatter = self.biases.spread + self.usual + self.slope.var() * truth**2
        # Doubt beyond the raters' scatter is about how far past an end the item lies, which changes no rating.
        width = np.sqrt(scatter + np.minimum(self.items.doubt, scatter))
        low, high = (self.low + self.margin - middle) / width, (self.high - self.margin - middle) / width
        below, above, at_low, at_high = ndtr(low), ndtr(-high), _density(low), _density(high)
        inside = 1 - below - above
        return (
            self.low * below + self.high * above + middle * inside + width * (at_low - at_high),
            inside + self.margin * (at_low + at_high) / width,
            inside + at_low * (low + _hazard(-low)) + at_high * (_hazard(high) - high),
        )


def _margin(value: Floats) -> float:
    """Half a step of the scale: an end's answer starts that far inside it. Two answers are no scale with ends."""
    steps = np.diff(np.unique(value))
    return float(steps.min() / 2) if len(steps) > 1 else 0.0


def _surprise(gap: Floats, variance: Floats, ends: Codes, side: Floats) -> tuple[Floats, Floats]:
    """The slope of each rating's log likelihood in its expected value, and minus the curvature."""
    pull, firmness, width = gap / variance, 1 / variance, np.sqrt(variance[ends])
    short = side * gap[ends] / width
    beyond = _hazard(short)
    pull[ends] = side * beyond / width
    firmness[ends] *= np.clip(beyond * (beyond - short), 1e-9, 1)
    return pull, firmness


def _density(at: Floats) -> Floats:
    found: Floats = np.exp(-(at**2) / 2) / np.sqrt(2 * np.pi)
    return found


def _hazard(at: Floats) -> Floats:
    """The mean of a standard normal variable that is known to be above `at`."""
    found: Floats = np.sqrt(2 / np.pi) / erfcx(at / np.sqrt(2))
    return found
