"""The functions of the public API. A line here also puts its command on the command line."""

from pathlib import Path

from empdata.commands import agreeing, analysis, comparisons, conclusions, learning, release, reporting, whole_study
from empdata.commands.twins import function
from empdata.workspace import Workspace


def init(path: str | Path = ".", *, protocol: str | Path | None = None) -> Workspace:
    """Make a workspace with a copy of a protocol. One that is already there is left as it is."""
    return Workspace(Path(whole_study.init(path, protocol=protocol).counts["workspace"]))


def open(path: str | Path | None = None) -> Workspace:
    """The workspace at `path`, else at EMPDATA_WORKSPACE, else the nearest one upward."""
    from empdata.study import Study, find

    return Workspace(Study.at(find(path)).root)


demo = function(whole_study.demo)
agreement = function(agreeing.agreement)
raters_check = function(agreeing.raters_check)
plan = function(analysis.plan)
top_up = function(analysis.top_up)
aggregate = function(analysis.aggregate)
rank = function(comparisons.rank)
compare = function(conclusions.compare)
sample_audit = function(conclusions.sample_audit)
estimate = function(conclusions.estimate)
report = function(reporting.report)
verify = function(release.verify)
diff = function(release.diff)
train = function(learning.train)
evaluate = function(learning.evaluate)
