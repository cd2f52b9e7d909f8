"""Columns that describe how items were rated, and not the items. They can name raters, so they are never attributes."""

import json
import re
from collections.abc import Collection

from empdata.corpora.formats.table import plain_name

# These match a plain name: lower case, without separators.
_PERSON = r"annotator|rater|worker|coder|labell?er|reviewer|assignee"
_OF_ANY_TOOL = re.compile(
    rf"({_PERSON})s?(id|ids|name|names|email|account)?|(completed|created|updated|annotated|rated|labell?ed|reviewed)by"
    r"|annotationid|commentauthors|assignmentid|prolificpid|ipaddress|leadtime"
)
_RECORD_ROOTS = re.compile(r"annotations|completions|predictions|drafts|responses|suggestions")
# Each tool's pattern for a column that only its exports have, and for its other columns.
_TOOLS = {
    "Label Studio": (
        r"annotationid|leadtime|totalannotations|innerid|annotations",
        r"annotations|completions|drafts|predictions|createdat|updatedat|allowskip|innerid|project|fileupload|islabeled"
        r"|overlap|reviews|agreement|(total|cancelled)(annotations|predictions)|(unresolved)?commentcount"
        r"|lastcommentupdatedat",
    ),
    "MTurk": (
        r"hitid",
        r"hit(type)?id|title|description|keywords|reward|(creation|accept|submit|autoapproval|approval|rejection)time"
        r"|maxassignments|requester(annotation|feedback)|\w+inseconds|expiration|numberofsimilarhits|assignmentstatus"
        r"|\w+approvalrate|approve|reject|answer.*",
    ),
    "Prodigy": (
        r"taskhash|inputhash",
        r"(task|input)hash|sessionid|viewid|timestamp|answer|accept|options|spans|tokens|config.*|flagged|versions",
    ),
    "Argilla": (
        r".*responses(users|status)|serverid",
        r".*(responses|suggestion).*|status|serverid|(inserted|updated)at",
    ),
    "Qualtrics": (
        r"recipientemail|distributionchannel",
        r"responseid|(start|end|recorded)date|status|progress|durationinseconds|finished|recipient.*|externalreference"
        r"|location(latitude|longitude)|distributionchannel|userlanguage",
    ),
}
# Tools keep the user's own columns one level under these keys.
_CONTAINERS = ("data", "meta", "metadata", "fields")


def find_bookkeeping_columns(header: Collection[str], *, is_flattened: bool = False) -> set[str]:
    """Return the names in `header` that a rating tool added. With `is_flattened`, a dot marks a nested record."""
    plain_names = {name: plain_name(name) for name in header}
    patterns = [own for mark, own in _TOOLS.values() if any(re.fullmatch(mark, name) for name in plain_names.values())]
    found = set()
    for name, plain in plain_names.items():
        root, *rest = path = [plain_name(part) for part in name.split(".")]
        is_nested = bool(rest) and (
            bool(_RECORD_ROOTS.fullmatch(root)) or (is_flattened and (root not in _CONTAINERS or len(rest) > 1))
        )
        names_rater = any(map(_OF_ANY_TOOL.fullmatch, [plain, *path]))
        if is_nested or names_rater or any(re.fullmatch(pattern, plain) for pattern in patterns):
            found.add(name)
    return found


def is_nested_record(cell: str) -> bool:
    """Return whether `cell` is an object, or a list that contains one, as JSON or as Python prints it."""
    if not cell.startswith(("[", "{")):
        return False
    try:
        value = json.loads(cell)
    except ValueError, RecursionError:
        return bool(re.match(r"[\[\s]*\{\s*['\"]", cell))
    return isinstance(value, dict) or any(isinstance(element, dict | list) for element in value)
