"""A survey's attention checks, as its pushes and imports recorded them."""

from empdata.corpora.store.database import Db
from empdata.corpora.store.surveys import list_definitions
from empdata.schemas.attention import AttentionChecks, CheckHistory, record_checks
from empdata.schemas.survey import Survey


def load_attention_checks(db: Db, survey: Survey) -> AttentionChecks:
    """`survey` is the current file, which may have edits that are not pushed yet."""
    history: CheckHistory = {}
    for definition in list_definitions(db, survey.name):
        record_checks(history, Survey.model_validate_json(definition["body"]), definition["timestamp"])
    record_checks(history, survey, None)
    return AttentionChecks(survey, history)
