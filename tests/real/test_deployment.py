"""As a team runs it: its own Label Studio, a personal token, and the door behind Caddy. The clicks are simulated."""

import os
import shutil
import sqlite3
import ssl
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
from door_kit import free_port, invite, serving, stored
from kit import ROOT, configure, run, unavailable, write
from screen_kit import Screen
from studio_accounts import Account, same

from empdata.annotate.platforms.label_studio.install import executable

CADDYFILE = """{{
    admin off
    skip_install_trust
    auto_https disable_redirects
    default_bind 127.0.0.1
}}
{url} {{
    tls internal
    reverse_proxy {door}
}}
"""


@contextmanager
def running(command, url, **environment):
    """Until the block ends, with its files in the current folder."""
    environment |= {"HOME": str(Path.cwd()), "PATH": os.environ["PATH"]}
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, env=environment, **quiet) as process:
        try:
            while True:
                assert process.poll() is None
                with suppress(httpx.TransportError):
                    httpx.get(url, verify=False, trust_env=False)
                    break
                time.sleep(0.2)
            yield
        finally:
            process.kill()


@contextmanager
def teams_server(host):
    """Started as its makers describe, but for telemetry. A copy of migrated tables saves a minute."""
    folder, port = Path("team").absolute(), free_port()
    folder.mkdir()
    with closing(sqlite3.connect(host.path / ".studio/label_studio.sqlite3")) as migrated:
        migrated.execute("VACUUM INTO ?", [str(folder / "label_studio.sqlite3")])
    command = [
        executable(),
        "start",
        "--no-browser",
        "--internal-host",
        "127.0.0.1",
        "-p",
        str(port),
        "--data-dir",
        folder,
    ]
    off = {"COLLECT_ANALYTICS": "false", "LATEST_VERSION_CHECK": "false", "SENTRY_DSN": "", "FRONTEND_SENTRY_DSN": ""}
    with running(command, url := f"http://127.0.0.1:{port}", **off):
        yield url


def test_a_teams_own_server_and_personal_token_with_the_door_behind_https(prepared, host, browser, monkeypatch):
    caddy = shutil.which("caddy", path=f"{ROOT}/.venv/caddy/bin:{os.environ['PATH']}") or unavailable(
        "caddy is not here; .ci/run shows how to get it"
    )
    prepared.sample_pairs(3)
    configure(prepared, door__url=(public := f"https://127.0.0.1:{free_port()}"))
    with teams_server(host) as url:
        lead = Account(f"{url}/user/signup/", "lead@example.org")
        # As on every new install, only personal tokens work.
        lead.call("POST", "/api/jwt/settings", json={"api_tokens_enabled": True, "legacy_api_tokens_enabled": False})
        monkeypatch.setenv("LABEL_STUDIO_API_KEY", lead.call("POST", "/api/token/")["token"])
        configure(prepared, label_studio__url=url)
        lead.rate(lead.next_task(run("push", "label-studio")["project"])["id"], same(2))
        with serving(prepared) as door:
            config = write("Caddyfile", CADDYFILE.format(url=public, door=door.url))
            with running([caddy, "run", "--config", config], public):
                (link,) = invite(prepared, "ann")
                trusted = ssl.create_default_context(cafile=next(Path().rglob("root.crt")))
                assert (link.startswith(public), httpx.get(link, verify=trusted, trust_env=False).status_code) == (
                    True,
                    200,
                )
                screen = Screen(browser, link, context=browser.new_context(ignore_https_errors=True))
                for target in ("web", "label-studio"):
                    assert screen.has_item()
                    screen.fill([1, 2, 3, 4], f"Before {target}")
                    # The answer in hand is kept when the door changes its screen.
                    run("push", target)
                    screen.submit()
                assert screen.has_item()
                assert screen.page.url.startswith(f"{public}/projects/")
                assert [cookie["secure"] for cookie in screen.page.context.cookies()] == [True]
        assert run("pull", "label-studio")["accepted"] == 3
    assert stored(prepared) == [("ann", "Before label-studio"), ("ann", "Before web")]
