"""Commands that publish, check and take back."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from empdata.commands.declaration import Argument, Flag, Repeated, command
from empdata.commands.display import Run, counts, print_figures, print_table, rows
from empdata.commands.flags import DryRun, Folder, Location, Names, path_of, several
from empdata.schemas.outcome import Outcome

if TYPE_CHECKING:
    from empdata.study import Study


_show_manifest = counts(hide=["files", "empdata_release", "questions", "protocols", "checksum", "rater_kinds"])
_CHANGES_SHOWN = 10


def _after_export(run: Run) -> str:
    folder = run.arguments["folder"]
    if run.arguments["dry_run"]:
        return f"export {folder}"
    return _training(run, folder) or f"verify {folder}"


def _training(run: Run, folder: str) -> str | None:
    """The recipes are for stories and their pairs."""
    return f"train {folder} --out model" if "stories" in run.counts["configs"] else None


@command("export", show=_show_manifest, next_step=_after_export)
def export(
    study: "Study",
    folder: Folder,
    *,
    version: Annotated[str | None, Flag("A name for this release. Its content can then never change.")] = None,
    format: Annotated[Names, Repeated("Write csv or jsonl as well as Parquet.")] = (),
    protocol: Annotated[
        Names, Repeated("Give this protocol a config too. Those on imported items always have one.", "NAME")
    ] = (),
    rater_attribute: Annotated[
        Names, Repeated("Release this attribute of raters too, blanked where a group has fewer than five.", "NAME")
    ] = (),
    private: Annotated[bool, Flag("Include the texts that may not be shared.")] = False,
    drop_leaks: Annotated[bool, Flag("Leave out texts that have a near-duplicate in another split.")] = False,
    push: Annotated[str | None, Flag("Upload to this Hugging Face repository, privately.", "REPO")] = None,
    public: Annotated[bool, Flag("Make that repository public.")] = False,
    dry_run: DryRun = False,
) -> Outcome:
    """Write a Hugging Face dataset. Example: empdata export release/ --version 1.0"""
    from empdata.pipelines.release.export import Exporting, export

    named = [study.with_protocol(name).protocol() for name in several(protocol)]
    options = Exporting(
        version, several(format), private, drop_leaks, push, public, dry_run, named, several(rater_attribute)
    )
    return export(study.store, study.protocol(), study.config, Path(folder), options)


@command("verify", show=_show_manifest, next_step=lambda run: _training(run, run.arguments["release"]))
def verify(release: Folder) -> Outcome:
    """Check a release against its manifest. Example: empdata verify release/"""
    from empdata.pipelines.release.compare import verify

    return verify(path_of(release))


def _show_changes(run: Run) -> None:
    counts("configs")(run)
    if changes := len(run.result):
        title = f"{min(changes, _CHANGES_SHOWN)} of {changes:,} changes; --json lists them all"
        print_figures(rows(run, _CHANGES_SHOWN), title=title)


@command("diff", show=_show_changes, json=lambda run: run.counts | {"changes": rows(run)})
def diff(first: Annotated[Location, Argument("", "A")], second: Annotated[Location, Argument("", "B")]) -> Outcome:
    """Say what changed between two releases. Example: empdata diff release-1/ release-2/"""
    from empdata.pipelines.release.compare import diff

    return diff(path_of(first), path_of(second))


def _show_withdrawal(run: Run) -> None:
    if work := run.counts.get("work"):
        print("Work done, which `empdata pay` keeps counting under the pseudonym:")
        print_table(work)
        print()
    in_notes = ("releases", "remotes", "models", "copies", "backups", "files", "edited_protocols", "deleted_backups")
    counts(hide=["work", *in_notes])(run)


@command("withdraw", show=_show_withdrawal, next_step="aggregate")
def withdraw(
    study: "Study",
    *,
    text: Annotated[Names, Repeated("A text to erase, with its pairs and their ratings.", "ID")] = (),
    item: Annotated[Names, Repeated("An imported item to erase, with its sets and their ratings.", "ID")] = (),
    field: Annotated[
        Names, Repeated("With --item: withdraw this field's text, such as a post, and every item that has it.", "NAME")
    ] = (),
    rater: Annotated[Names, Repeated("A rater to erase, by pseudonym or account.", "ID")] = (),
    dry_run: DryRun = False,
) -> Outcome:
    """Erase a text, an item or a rater for good. Example: empdata withdraw --text t000012 --dry-run"""
    from empdata.pipelines.release.withdraw import WithdrawalRequest, withdraw

    request = WithdrawalRequest(several(text), several(item), several(field), several(rater))
    return withdraw(study.store, study.config, request, dry_run=dry_run)
