import shutil
from pathlib import Path

import pandas as pd
import pytest
from kit import AWKWARD
from playwright.sync_api import sync_playwright
from studio_accounts import Account

import empdata
from empdata.annotate.platforms.label_studio.server import Server


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Files run side by side. All tests that use Label Studio go to one worker, and so share one server."""
    for item in items:
        if Path(__file__).parent in item.path.parents:
            item.add_marker(pytest.mark.real)
            target = getattr(item, "callspec", None) and item.callspec.params.get("target")
            uses_server = "host" in item.fixturenames or target == "label-studio"
            item.add_marker(pytest.mark.xdist_group("label-studio" if uses_server else item.path.stem))


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """A workspace whose real Label Studio server the tests share."""
    workspace = empdata.init(tmp_path_factory.mktemp("host"))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("LABEL_STUDIO_URL", raising=False)
        patch.setenv("PORT", "not a port")
        try:
            workspace.studio_up(port=18200)
            yield workspace
        finally:
            workspace.studio_down()


@pytest.fixture
def server(host, monkeypatch):
    """Points every workspace at the shared server, as at a team's own."""
    url = host.studio_status().attrs["url"]
    monkeypatch.setenv("LABEL_STUDIO_URL", url)
    monkeypatch.setenv("LABEL_STUDIO_API_KEY", Server(host.path / ".studio").token())
    return url


@pytest.fixture(scope="session")
def accounts(host):
    return [Account(host.studio_status().attrs["invite"], f"rater{number}@example.org") for number in range(3)]


@pytest.fixture(scope="module")
def _chromium():
    with sync_playwright() as playwright:
        # Pages may name outside hosts for fonts and the like; nothing here may reach them.
        only_loopback = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        launched = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[only_loopback])
        yield launched
        launched.close()


@pytest.fixture
def browser(_chromium):
    yield _chromium
    # A page that is left open goes on using the processor.
    for context in _chromium.contexts:
        context.close()


@pytest.fixture(params=["label-studio", "web"])
def target(request):
    if request.param == "label-studio":
        request.getfixturevalue("server")
    return request.param


@pytest.fixture
def awkward(study):
    study.ingest(
        pd.DataFrame({"text": [AWKWARD, "A plain story."], "summary": [f"In short: {AWKWARD}", "Plain."]}),
        fields={"summary": "summary"},
        split="test",
    )
    study.sample_pairs(1)
    return study
