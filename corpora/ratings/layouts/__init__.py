"""The layouts of rating files. A new one is a file in this folder and a name in this list."""

from empdata.corpora.ratings.layouts.argilla import Argilla
from empdata.corpora.ratings.layouts.base import Layout
from empdata.corpora.ratings.layouts.counts import Counts
from empdata.corpora.ratings.layouts.doccano import Doccano
from empdata.corpora.ratings.layouts.label_studio import LabelStudioFlat, LabelStudioJson
from empdata.corpora.ratings.layouts.long import Long
from empdata.corpora.ratings.layouts.mturk import MturkResults
from empdata.corpora.ratings.layouts.prodigy import Prodigy
from empdata.corpora.ratings.layouts.qualtrics import Qualtrics
from empdata.corpora.ratings.layouts.rater_columns import RaterColumns
from empdata.corpora.ratings.layouts.rater_rows import RaterRows

# The first that fits a file reads it. Long takes whatever is left.
LAYOUTS: list[Layout] = [
    Counts(),
    Qualtrics(),
    RaterRows(),
    RaterColumns(),
    MturkResults(),
    LabelStudioJson(),
    LabelStudioFlat(),
    Argilla(),
    Prodigy(),
    Doccano(),
    Long(),
]
