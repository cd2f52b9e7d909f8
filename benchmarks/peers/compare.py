import json
import tempfile

import numpy as np
from _data import shared
from _timing import EMPDATA, command, limit, ratings

SHIFT = 0.1


def compare():
    files = shared("crowd/popquorn.csv"), "--raters", shared("crowd/popquorn-raters.csv")
    rows = [
        limit(
            "`compare` on POPQUORN, by race", command(*EMPDATA, "compare", *files, "--by", "race", times=3)[0], 3, "s"
        )
    ]
    frame = ratings(1_000_000, continuous=True)
    item, rater = (frame[name].str[1:].astype(int) for name in ("item", "rater"))
    rng = np.random.default_rng(0)
    many = (rng.integers(20_000, size=item.max() + 1)[item] + rater) % 20_000
    for name, who in {
        "2,000 raters": rater,
        "20,000 raters": many,
        "5 raters": frame.groupby("item").cumcount(),
    }.items():
        system = item % 3
        liking = rng.normal(0, 0.5, who.max() + 1)[who] + rng.normal(0, 0.1, (who.max() + 1, 3))[who, system]
        study = frame.assign(rater=who, system=system, prompt=item // 3, value=frame["value"] + liking + SHIFT * system)
        with tempfile.NamedTemporaryFile(suffix=".csv") as file:
            study.round(3).to_csv(file.name, index=False)
            seconds, memory, out = command(
                *EMPDATA, "compare", file.name, "--by", "system", "--within", "prompt", "--json"
            )
        second = json.loads(out)[1]
        assert abs(second["difference"] - SHIFT) < 4 * second["difference_se"]
        rows += [limit(f"`compare`, 1,000,000 ratings by {name}", seconds, 60, "s"), limit("its memory", memory, 1000)]
    return rows
