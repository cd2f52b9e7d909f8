"""Commands that say where a study stands."""

from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, command
from empdata.commands.display import rows, table
from empdata.commands.flags import ProtocolName
from empdata.commands.status_display import show_status
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


@command("status", show=show_status, next_step=lambda run: run.counts["next"])
def status(study: "Study", *, protocol: ProtocolName = None) -> Outcome:
    """Show where the study stands. Example: empdata status --json"""
    from empdata.pipelines.analysis.status import status

    study = study.with_protocol(protocol)
    return status(study.store, study.protocol(), study.config.ratings)


@command("sql", show=table, json=rows)
def sql(study: "Study", query: Annotated[str, Argument("One SELECT statement.")]) -> Outcome:
    """Query the store, read-only. Example: empdata sql "SELECT text_id, reason FROM texts" """
    from empdata.pipelines.analysis.status import sql

    return sql(study.store, query)
