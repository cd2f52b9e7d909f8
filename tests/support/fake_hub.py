"""The Hub's endpoints for checking a card, making a repository, committing and tagging, from its API reference."""

import base64
import json
import re
from contextlib import contextmanager

import yaml
from loopback import serve

# Some of the identifiers in the Hub's page "Licenses". The pattern is the one that its refusals quote.
LICENSES = ["apache-2.0", "mit", "cc0-1.0", "cc-by-4.0", "cc-by-nc-4.0", "cc-by-nc-sa-4.0", "odbl", "other"]
LICENSE_NAME = r"[a-z0-9-.]+"


def card_header(card):
    return yaml.safe_load(card.split("---\n")[1])


def card_errors(card, licenses):
    header, errors = card_header(card), []
    if header.get("license", "other") not in licenses:
        errors.append(f'"license" must be one of [{", ".join(licenses)}]')
    if not re.fullmatch(LICENSE_NAME, header.get("license_name", "none")):
        errors.append(f'"license_name" fails to match the required pattern: /^{LICENSE_NAME}$/')
    return [{"message": error} for error in errors]


@contextmanager
def serving_hub(monkeypatch):
    state = {"files": {}, "tags": [], "private": None, "licenses": LICENSES}

    def answer(request):
        path = request.path.split("?")[0]
        if path == "/api/validate-yaml":
            errors = card_errors(request.json["content"], state["licenses"])
            return 400 if errors else 200, {"errors": errors, "warnings": []}
        if request.headers.get("authorization") != "Bearer hf_right":
            return 401, {"error": f"Invalid {request.headers.get('authorization')}"}
        if path == "/api/repos/create":
            if state["private"] is None:
                state["private"] = request.json.get("private", request.json.get("visibility") == "private")
            return 200, {"url": f"{url}/datasets/lab/data"}
        if path == "/api/datasets/lab/data":
            siblings = [{"rfilename": name} for name in state["files"]]
            return 200, {"id": "lab/data", "private": state["private"], "siblings": siblings}
        if "/preupload/" in path:
            modes = [{"path": f["path"], "uploadMode": "regular", "shouldIgnore": False} for f in request.json["files"]]
            return 200, {"files": modes}
        if "/tag/" in path:
            state["tags"].append(request.json["tag"])
            return 200, {}
        for line in map(json.loads, request.body.splitlines()):
            if line["key"] == "file":
                state["files"][line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del state["files"][line["value"]["path"]]
        return 200, {"commitUrl": f"{url}/datasets/lab/data/commit/abc", "commitOid": "abc"}

    with serve(answer) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        monkeypatch.setenv("HF_TOKEN", "hf_right")
        yield state
