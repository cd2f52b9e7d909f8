"""Upload a release to the Hugging Face Hub, as one commit."""

import os
import re
from pathlib import Path

from huggingface_hub import CommitOperationAdd, CommitOperationDelete, HfApi, get_session, get_token
from huggingface_hub.errors import HFValidationError
from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

from empdata.corpora.releases.contents import MANIFEST
from empdata.schemas.errors import EmpdataError, InputError, listing, quoted
from empdata.schemas.records import Json


def check(card: bytes, repository: str, version: str | None) -> None:
    """Find what the Hub would refuse while the version is still free."""
    try:
        validate_repo_id(repository)
    except HFValidationError as error:
        raise InputError(f"--push is {quoted(repository)}, which the Hub doesn't allow. {error}") from error
    if version and re.search(r"\.\.|\.$|\.lock$", version):
        raise InputError(f"--version is {quoted(version)}, which can't be a tag on the Hub. Use one such as 1.0.")
    endpoint = HfApi(endpoint=os.environ.get("HF_ENDPOINT")).endpoint
    # The card's text may be private, and the Hub checks only its header.
    header = card.decode().split("\n---\n")[0] + "\n---\n"
    try:
        reply = get_session().post(
            f"{endpoint}/api/validate-yaml", json={"content": header, "repoType": "dataset"}, timeout=60
        )
        if reply.status_code != 400:
            reply.raise_for_status()
            return
        errors = [quoted(error["message"], 300) for error in reply.json()["errors"]]
    except Exception as error:  # The errors of whichever HTTP library the Hub client has.
        raise EmpdataError(
            f"The Hub could not check the card: {quoted(error, 300)}\n"
            "Nothing was written. Run this again later, or without --push."
        ) from None
    raise InputError(
        f"The Hub refuses the card's metadata: {listing(errors)}\n"
        "Nothing was written. Correct it in empdata.yaml or the protocol, and run this again."
    )


def push(folder: Path, manifest: Json, repository: str, *, public: bool) -> str:
    if not (token := get_token()):
        raise InputError(f"{folder} is written, but not pushed: set HF_TOKEN to a token that may write, and run again.")
    api = HfApi(endpoint=os.environ.get("HF_ENDPOINT"), token=token)
    try:
        url = str(api.create_repo(repository, repo_type="dataset", private=not public, exist_ok=True))
        info = api.dataset_info(repository)
        if bool(info.private) == public:
            mend = "Make it public in its settings" if public else "Pass --public to publish there"
            raise InputError(f"{repository} is {'private' if public else 'public'}. {mend}, or name another.")
        theirs = {file.rfilename for file in info.siblings or ()} - {".gitattributes"}
        if theirs and MANIFEST not in theirs:
            raise InputError(f"{repository} holds other files ({listing(sorted(theirs), 3)}). Name a new repository.")
        ours = [*manifest["files"], MANIFEST]
        changes: list[CommitOperationAdd | CommitOperationDelete] = [
            *(CommitOperationAdd(name, folder / name) for name in ours),
            *(CommitOperationDelete(name) for name in sorted(theirs - set(ours))),
        ]
        message = f"Release {manifest['version'] or manifest['content_hash'][:12]}"
        api.create_commit(repository, changes, commit_message=message, repo_type="dataset")
        if manifest["version"]:
            api.create_tag(repository, tag=manifest["version"], repo_type="dataset", exist_ok=True)
    except EmpdataError:
        raise
    except Exception as error:  # The Hub client raises its own errors, and those of its HTTP library.
        raise EmpdataError(
            f"{folder} is written, but the push to {repository} failed: "
            f"{quoted(str(error).replace(token, '[token]'), 300)}\n"
            "Check HF_TOKEN and the name, and run the same command again."
        ) from None
    return url
