"""Commands that get items rated by people."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

from empdata.annotate.platforms import PLATFORMS, platform_named
from empdata.commands.declaration import Argument, Flag, Repeated, command
from empdata.commands.display import Run, counts, printable, rows, table
from empdata.commands.flags import DryRun, Location, Names, Out, ProtocolName, Source, output_path, several
from empdata.schemas.errors import InputError
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.annotate.platforms.label_studio.platform import LabelStudio
    from empdata.annotate.platforms.web import Web
    from empdata.study import Study

Target = Annotated[str, Argument(f"One of {', '.join(PLATFORMS)}.")]


def label_studio_of(study: "Study") -> "LabelStudio":
    from empdata.annotate.platforms.label_studio.platform import LabelStudio

    return LabelStudio(study.store, study.config)


def door_of(study: "Study") -> "Web":
    from empdata.annotate.platforms.web import Web

    return Web(study.store, study.config)


@command("studio up", next_step="push label-studio")
def studio_up(
    study: "Study", *, port: Annotated[int | None, Flag("Default: label_studio.port in empdata.yaml.")] = None
) -> Outcome:
    """Install and start Label Studio, for this machine only. Example: empdata studio up"""
    from empdata.pipelines.rating import studio

    return studio.up(label_studio_of(study), port)


@command("studio down", next_step="status")
def studio_down(study: "Study") -> Outcome:
    """Stop Label Studio, keeping its data. Example: empdata studio down"""
    from empdata.pipelines.rating import studio

    return studio.down(label_studio_of(study))


@command("studio status", next_step=lambda run: "push label-studio" if run.counts["running"] else "studio up")
def studio_status(study: "Study") -> Outcome:
    """Show Label Studio's address and sign-up link. Example: empdata studio status"""
    from empdata.pipelines.rating import studio

    return studio.status(label_studio_of(study))


def _after_push(run: Run) -> str:
    from empdata.annotate.platforms.base import PushOptions

    if run.arguments["close"]:
        return "pull web"
    target, options = run.arguments["target"], PushOptions(run.arguments["out"], run.arguments["publish"])
    part = "".join(f" --{flag} {run.arguments[flag]}" for flag in ("round", "limit", "again") if run.arguments[flag])
    return f"push {target}{part}" if run.arguments["dry_run"] else platform_named(target).next_step(options)


@command("push", next_step=_after_push)
def push(
    study: "Study",
    target: Target,
    *,
    split: Annotated[str | None, Flag("Send only this split.")] = None,
    imported: Annotated[bool, Flag("Send imported pairs as well as the sampled ones.")] = False,
    out: Annotated[Location | None, Flag("For mturk: write the template and batch file here.", "DIR")] = None,
    publish: Annotated[bool, Flag("For prolific: publish the draft, which spends money.")] = False,
    protocol: ProtocolName = None,
    round: Annotated[str | None, Flag("Send them as a round of this name, such as a pilot.", "NAME")] = None,
    limit: Annotated[int | None, Flag("Send only a seeded sample of this many items.", "N")] = None,
    again: Annotated[str | None, Flag("With --round: send this earlier round's items out again.", "ROUND")] = None,
    close: Annotated[bool, Flag("For web: give out no more of this protocol's items, and send nothing.")] = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Send the items that need ratings. Example: empdata push web"""
    from empdata.annotate.platforms.base import PushOptions
    from empdata.pipelines.rating.rounds import RoundOptions, chosen
    from empdata.pipelines.rating.tasks import find_work

    study, options = study.with_protocol(protocol), PushOptions(output_path(out), publish, dry_run)
    platform, part = study.platform(target), RoundOptions(round, limit, again)
    if close:
        if platform.name != door_of(study).name or split or imported or out or publish or round or limit:
            raise InputError("--close ends a protocol at the door, as in `empdata push web --protocol NAME --close`.")
        return door_of(study).close(study.protocol().name, dry_run=dry_run)
    if study.is_survey:
        platform.require("surveys")
        if round or limit:
            raise InputError("The protocol is a survey, which has no rounds. Leave out --round and --limit.")
    if round:
        platform.require("rounds")
    platform.check(options)
    if not study.is_survey:
        job = study.job()
        work = find_work(job, split=split, imported=imported, dry_run=dry_run)
        work = chosen(job, work, part, at_door="rounds" in platform.features)
        if work.practice and (lack := platform.lack_of("practice")):
            work.notes.append(lack)
        pushed = platform.push(work, options)
        pushed.counts.update({"round": round} if round else {})
    else:
        from empdata.pipelines.surveys.sending import open_survey, ready

        survey = ready(study.config.protocol, study.root)
        pushed = platform.push_survey(
            survey.first_page,
            partial(open_survey, study.engine(), survey, study.config.door, study.config.fields, split),
            options,
        )
    if not dry_run:
        platform.mark_in_use()
    return pushed


@command("pull", show=counts("submissions"), next_step="agreement")
def pull(
    study: "Study",
    target: Target,
    *files: Annotated[Source, Argument("For mturk: the batch results.", "[FILE...]")],
    watch: Annotated[bool, Flag("Pull every 10 seconds, until Ctrl-C.")] = False,
    protocol: ProtocolName = None,
) -> Outcome:
    """Bring back the ratings of every protocol. Example: empdata pull web --watch"""
    from empdata.pipelines.rating import watch as watching

    platform = study.with_protocol(protocol).platform(target)
    if files:
        platform.require("files")
    if files and watch:
        raise InputError("--watch can't be used with a FILE, which is read once. Leave it out.")
    return watching.watch(platform.pull) if watch else platform.pull(files)


@command("rounds", undoable=True, show=table, json=rows)
def rounds(
    study: "Study",
    *,
    count: Annotated[Names, Repeated("Count this round's ratings toward labels.", "ROUND")] = None,
    set_aside: Annotated[Names, Repeated("Keep this round's ratings out of labels.", "ROUND")] = None,
    protocol: ProtocolName = None,
    dry_run: DryRun = False,
) -> Outcome:
    """List the rounds, or say which count toward labels. Example: empdata rounds --set-aside pilot-1"""
    from empdata.pipelines.rating.rounds import decide, listed

    own = study.with_protocol(protocol).protocol()
    if count or set_aside:
        return decide(study.store, own, several(count), several(set_aside))
    return listed(study.store, own)


def _show_comments(run: Run) -> None:
    """A table would be wider than any terminal."""
    for row in (found := rows(run)):
        about = [row["item"], row["study_round"], f"{row['name']} ({row['rater']})", row["when"][:10]]
        print(printable([one for one in about if one]) + (": FLAGGED" if row["flagged"] else ""))
        print(f"  item:    {printable(row['text'][:100])}{'…' if row['text'][100:] else ''}")
        print(f"  comment: {printable(row['comment'])}\n" if row["comment"] else "")
    if not found:
        print("No rater has flagged an item or left a comment.")


@command("comments", show=_show_comments, json=rows)
def comments(study: "Study", *, protocol: ProtocolName = None, out: Out = None) -> Outcome:
    """List raters' flags and comments on items. Example: empdata comments --out comments.csv"""
    from empdata.pipelines.rating.comments import listed

    return listed(study.store, study.with_protocol(protocol).protocol().name if protocol else None, output_path(out))
