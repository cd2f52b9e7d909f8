"""Remove withdrawn examples from a workspace's protocol files."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from empdata.corpora.store.examples import ExampleFilter
from empdata.schemas.errors import InputError
from empdata.schemas.example_edits import with_examples
from empdata.schemas.protocol import BUILT_IN, load_protocol


def plan_protocol_edits(paths: Iterable[Path], example_filter: ExampleFilter) -> dict[Path, str]:
    """Return the new text of each protocol among `paths` that has an example which `example_filter` changes."""
    edits = {}
    for path in paths:
        if path.suffix.lower() in (".yaml", ".yml") and path.parent != BUILT_IN:
            # Other YAML files, and protocols that can't be edited safely, are searched and listed like any file.
            with suppress(InputError, OSError):
                protocol = load_protocol(path)
                kept = example_filter(protocol)
                removed = [index for index, example in enumerate(protocol.examples) if example not in kept]
                if removed:
                    edits[path] = with_examples(path, [one for one in kept if one not in protocol.examples], removed)
    return edits
