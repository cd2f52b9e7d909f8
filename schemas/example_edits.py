"""Add and remove a protocol's examples in the text of its file, so that comments and layout stay as they are."""

import math
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import yaml

from empdata.schemas.errors import InputError
from empdata.schemas.protocol import Example, Protocol
from empdata.schemas.yaml_file import parse_yaml

_WIDTH = 110


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        # YAML takes these three for line breaks, unless they are escaped.
        style = '"' if re.search("[\x85\u2028\u2029]", data) else "|" if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def with_examples(path: Path, added: Sequence[Example], removed: Collection[int]) -> str:
    """The file's new text. `removed` are positions among its examples. The text is loaded again as a check."""
    data = path.read_bytes()
    before = parse_yaml(data, path, Protocol)
    kept = [one for at, one in enumerate(before.examples) if at not in removed]
    mend = "Leave `use` empty or as it was, and edit the file's `examples` yourself."
    try:
        text = data.decode()
        for at in sorted(removed, reverse=True):
            text = _without(text, at)
        text = _appended(text, added) if added else text
        if not kept and not added:
            text = re.sub(r"(?m)^examples *:", "examples: []", text, count=1)
        after = parse_yaml(text.encode(), path, Protocol)
    except (InputError, UnicodeDecodeError, yaml.YAMLError) as error:
        raise InputError(f"{path} would no longer load with this change to its examples: {error}\n{mend}") from error
    if after.body != before.model_copy(update={"examples": [*kept, *added]}).body:
        raise InputError(f"{path} has a layout in which the examples can't be changed safely.\n{mend}")
    return text


def _entries(text: str) -> dict[str, tuple[yaml.Node, yaml.Node]]:
    root = yaml.compose(text, yaml.SafeLoader)
    return {key.value: (key, value) for key, value in (root.value if root else ())}


def _without(text: str, at: int) -> str:
    example = _entries(text)["examples"][1].value[at]
    dash = text.rfind("-", 0, example.start_mark.index)
    return text[: text.rfind("\n", 0, dash) + 1] + text[_end(text, example) :]


def _appended(text: str, added: Sequence[Example]) -> str:
    entries, newline = _entries(text), "\r\n" if "\r\n" in text else "\n"
    questions, first = entries["questions"]
    if "examples" not in entries:
        # Above the comments that introduce the questions.
        above = text[: questions.start_mark.index - questions.start_mark.column]
        at = len(re.sub(r"(?m)(^#.*\n)*\Z", "", above))
        column = first.start_mark.column if text[first.start_mark.index] == "-" else questions.start_mark.column + 2
        lines = f"{' ' * questions.start_mark.column}examples:\n{_block(added, column)}\n"
        return text[:at] + lines.replace("\n", newline) + text[at:]
    key, listed = entries["examples"]
    if not listed.value:
        at, column = _end(text, listed), key.start_mark.column + 2
        start = text[: listed.start_mark.index].rstrip(" ") + text[listed.end_mark.index : at]
    elif isinstance(listed, yaml.SequenceNode) and listed.flow_style:
        at = listed.value[-1].end_mark.index
        inner = _dumped(added, is_flow=True).strip()[1:-1]
        return f"{text[:at]}, {inner}{text[at:]}"
    else:
        at, column = _end(text, listed), listed.start_mark.column
        start = text[:at]
    return start + (("" if start.endswith("\n") else "\n") + _block(added, column)).replace("\n", newline) + text[at:]


def _end(text: str, node: yaml.Node) -> int:
    """Where the line after its last value begins. A block's own mark lies beyond the comments that follow it."""
    while isinstance(node, yaml.CollectionNode) and not node.flow_style:
        node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
    last = len(text[: node.end_mark.index].rstrip())
    return text.find("\n", last) + 1 or len(text)


def _block(examples: Sequence[Example], column: int) -> str:
    return re.sub(r"(?m)^(?=.)", " " * column, _dumped(examples, is_flow=False))


def _dumped(examples: Sequence[Example], *, is_flow: bool) -> str:
    plain, width = [one.model_dump() for one in examples], math.inf if is_flow else _WIDTH
    return yaml.dump(
        plain, Dumper=_Dumper, default_flow_style=is_flow, sort_keys=False, allow_unicode=True, width=width
    )
