"""The label of spans: for each token, the share of raters who marked it."""

from dataclasses import dataclass

import numpy as np

from empdata.schemas.ratings import Ratings, sums


@dataclass(frozen=True)
class TokenShares:
    shares: list[float]
    by_label: dict[str, list[float]]
    # The mean share of raters who differ from the majority, over the tokens that anyone marked.
    uncertainty: float


def token_shares(ratings: Ratings) -> list[TokenShares]:
    """One for each item."""
    tokens, whole = ratings.in_pieces()
    marks, starts = tokens.value.astype(np.intp), np.flatnonzero(np.diff(whole)) + 1

    def by_item(bits: int) -> list[list[float]]:
        shares = sums(tokens.item, (marks & bits > 0).astype(np.float64)) / tokens.sizes
        return [part.tolist() for part in np.split(shares.round(6), starts)]

    labelled, found = {name: by_item(1 << at) for at, name in enumerate(ratings.scale.labels)}, []
    for at, shares in enumerate(by_item(-1)):
        doubts = [min(share, 1 - share) for share in shares if share]
        by_label = {name: own[at] for name, own in labelled.items()}
        found.append(TokenShares(shares, by_label, sum(doubts) / len(doubts) if doubts else 0.0))
    return found
