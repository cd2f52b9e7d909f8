"""Progress lines, and the columns that `ingest` suggests. The texts are invented, apart from the published stories."""

import time

import pandas as pd
from kit import run, shared

from empdata.pipelines import progress


def test_quick_work_is_silent_and_long_work_says_how_far_it_is(capsys, monkeypatch):
    with progress.progress("Quick", 2) as advance:
        advance(2)
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(progress, "SECONDS_BETWEEN_LINES", 0.01)
    said, deadline = "", time.monotonic() + 30
    with progress.progress("Embedding", 4000) as advance:
        advance(1000)
        while "1,000" not in said and time.monotonic() < deadline:
            time.sleep(0.02)
            said += capsys.readouterr().err
    assert "Embedding: 1,000 of 4,000 (25%), about " in said


def test_the_time_left_is_the_time_so_far_scaled_to_the_rest():
    assert progress.line("Filtering", 1, 4, 60) == "Filtering: 1 of 4 (25%), about 3 min left."
    assert progress.line("Exporting", 0, None, 20) == "Exporting: still at work after 20 s."


def test_ingest_suggests_the_columns_that_people_wrote_and_no_counts_of_their_words(study):
    notes = " ".join(run("ingest", shared("empathic-stories/STORIES (dev).csv"))["notes"])
    columns = {"summary": "story_summary", "event": "Main Event", "emotion": "Emotion Description", "moral": "Moral"}
    assert " ".join(f'--field {name}="{column}"' for name, column in columns.items()) in notes


def test_ingest_suggests_no_column_of_ids_dates_or_yes_and_no(study):
    columns = {"event_id": "ev_12", "event": "2024-05-01", "is_moral": "True", "prevent": "Two words", "emotion": "joy"}
    (note,) = study.ingest(pd.DataFrame([{"text": "A story."} | columns])).attrs["notes"]
    assert note.endswith('add --field emotion="emotion".')
