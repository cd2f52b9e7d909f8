"""Turn the declared commands into Typer's."""

import inspect
import re
import shlex
import sys
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from inspect import Parameter
from typing import Annotated, Any, get_args, get_origin

import typer
from typer.core import TyperCommand

from empdata import api
from empdata.commands import whole_study
from empdata.commands.declaration import DECLARED, Argument, Command, Flag, Repeated
from empdata.commands.display import Run, print_json
from empdata.commands.flags import ProtocolName, WorkspacePath
from empdata.commands.twins import log, to_frame
from empdata.schemas.errors import quoted
from empdata.workspace import Workspace

_GROUPS = {
    "import": "Read items, ratings, gold items or a published dataset.",
    "scrape": "Fetch stories from a site.",
    "studio": "Run Label Studio on this machine.",
    "raters": "Invite, check and exclude raters.",
    "survey": "Prepare, follow and analyse surveys.",
    "analogy": "Vignettes and personalised analogies, as in EmoSync.",
}
_Json = Annotated[bool, Flag("Print one JSON value.")]


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """A flag that takes one value keeps the last of several, and says so."""
        values, _, order = self.make_parser(ctx).parse_args(args=list(args))
        for flag, times in Counter(order).items():
            if times > 1 and not flag.multiple and isinstance(value := values.get(str(flag.name)), str):
                log.warning(f"{flag.opts[0]} takes one value, and got {times}. The last one counted: {quoted(value)}.")
        return super().parse_args(ctx, args)


def add_commands(app: typer.Typer, typed: Collection[str] | None) -> None:
    groups = {"": app} | {name: typer.Typer(no_args_is_help=True, help=about) for name, about in _GROUPS.items()}
    twins = [whole_study.init, api.demo, *vars(Workspace).values(), *vars(api).values()]
    for step in dict.fromkeys(inspect.unwrap(twin) for twin in twins if inspect.isfunction(twin)):
        if command := DECLARED.get(step):
            group, _, name = command.name.rpartition(" ")
            callback = _callback(command) if typed is None or name in typed else lambda: None
            groups[group].command(name, cls=_Command, help=str(step.__doc__).partition("\n\n")[0])(callback)
    for name in _GROUPS:
        app.add_typer(groups[name], name=name)


def _callback(command: Command) -> Callable[..., None]:
    signature = inspect.signature(command.step)
    flags = [(one, one.annotation.__metadata__[0]) for one in _marked(command, signature)]

    def callback(**typed: Any) -> None:
        given = {one.name: _value(one, flag, typed[one.name]) for one, flag in flags}
        _run(command, signature, given)

    parameters = [_for_typer(one, flag) for one, flag in flags]
    callback.__dict__["__signature__"] = inspect.Signature(parameters)
    callback.__annotations__ = {one.name: one.annotation for one in parameters}
    return callback


def _marked(command: Command, signature: inspect.Signature) -> Iterator[Parameter]:
    """The parameters that are flags or arguments, with those that the command line adds."""
    added: dict[str, tuple[object, object]] = {}
    for one in signature.parameters.values():
        if get_origin(one.annotation) is Annotated:
            yield one
        elif one.kind == one.VAR_KEYWORD:
            added |= {name: (kind, None) for name, kind in get_args(one.annotation)[0].__annotations__.items()}
        elif one.name == "study":
            added["workspace"] = WorkspacePath, None
    added |= {
        name: (Annotated[str, flag], default) for name, (flag, default) in command.display.get("flags", {}).items()
    }
    for name, (kind, default) in (added | {"json": (_Json, False)}).items():
        yield Parameter(name, Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _for_typer(one: Parameter, flag: Flag) -> Parameter:
    python = get_args(one.annotation)[0]
    kind: Any = next((plain for plain in (str, bool, int, float) if plain in (python, *get_args(python))), str)
    default = one.empty if flag.required else None if one.default == () else one.default
    if one.kind == one.VAR_POSITIONAL and str(flag.metavar).startswith("["):
        default = None
    if isinstance(flag, Repeated) or one.kind == one.VAR_POSITIONAL:
        kind = list[kind]
    if isinstance(flag, Argument):
        about = typer.Argument(metavar=flag.metavar, help=flag.help or None)
    else:
        names = [_spelled(one), "-w"] if one.name == "workspace" else [_spelled(one)]
        about = typer.Option(*names, metavar=flag.metavar, help=flag.help)
    kind = kind | None if default is None else kind
    return Parameter(one.name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, about])


def _spelled(one: Parameter) -> str:
    return f"--{one.name.replace('_', '-')}"


def _value(one: Parameter, flag: Flag, typed: Any) -> Any:
    if typed is None or typed == []:
        return () if one.kind == one.VAR_POSITIONAL else one.default
    return flag.parse(_spelled(one), typed) if flag.parse else typed


def _run(command: Command, signature: inspect.Signature, given: dict[str, Any]) -> None:
    parameters = signature.parameters
    keywords = {name: given[name] for name in given if name not in ("json", *command.display.get("flags", {}))}
    arguments: list[Any] = []
    for one in parameters.values():
        if one.name == "study" and one.kind != one.KEYWORD_ONLY:
            from empdata.study import Study, find

            arguments.append(Study.at(find(keywords.pop("workspace"))))
        elif one.kind == one.POSITIONAL_OR_KEYWORD:
            arguments.append(keywords.pop(one.name))
        elif one.kind == one.VAR_POSITIONAL:
            arguments += keywords.pop(one.name, ())
    if "workspace" in keywords and not arguments:
        keywords["workspace"] = api.open(keywords["workspace"]).path
    if "ready" in parameters:
        # A server shows its result when it starts, not when it ends.
        command.step(*arguments, **keywords, ready=lambda result: _show(command, Run(result, given)))
    else:
        _show(command, Run(to_frame(command.step(*arguments, **keywords)), given))


def _show(command: Command, run: Run) -> None:
    display = command.display
    if "is_silent" in display and display["is_silent"]():
        return
    if run.arguments["json"]:
        print_json(display["json"](run))
    else:
        display["show"](run)
    # What follows a command doesn't follow its dry run, unless the hint knows of that.
    is_tried = command.undoable and run.arguments["dry_run"] and command.name != "run"
    next_step = "" if is_tried else display.get("next_step", "")
    if step := next_step.format(**run.arguments) if isinstance(next_step, str) else next_step(run):
        if isinstance(protocol := run.arguments.get("protocol"), str) and command.name != "init":
            step = _with_protocol(step, protocol)
        sys.stdout.flush()
        print(f"Next: empdata {step}", file=sys.stderr)
    if "has_failed" in display and display["has_failed"](run):
        raise typer.Exit(1)


def _with_protocol(steps: str, protocol: str) -> str:
    """A hint that left out --protocol would send or analyse another protocol's items."""
    if "--protocol" in steps:
        return steps
    names = [
        one.name
        for one in DECLARED.values()
        for flag in _marked(one, inspect.signature(one.step))
        if flag.name == "protocol" and flag.annotation == ProtocolName
    ]
    pattern = rf"(?:^|(?<=or )|(?<=then ))(?:{'|'.join(names)})(?![\w-])[^,]*"
    return re.sub(pattern, lambda step: f"{step[0]} --protocol {shlex.quote(protocol)}", steps)
