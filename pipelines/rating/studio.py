"""Start and stop the study's Label Studio server."""

from empdata.annotate.platforms.label_studio.platform import OWN_SERVER, LabelStudio
from empdata.schemas.config import overridden
from empdata.schemas.outcome import Outcome


def up(platform: LabelStudio, port: int | None = None) -> Outcome:
    if platform.address() != OWN_SERVER:
        return Outcome(
            status(platform).counts, [f"This study uses the server at {platform.address()}, so none was started."]
        )
    wanted = overridden(platform.config.label_studio, port=port).port
    was_running = platform.server.running()
    url = platform.server.start(wanted).url
    moved = not url.endswith(f":{wanted}") and (port or not was_running)
    return Outcome(status(platform).counts, [f"Label Studio is at {url}, not on port {wanted}."] if moved else [])


def down(platform: LabelStudio) -> Outcome:
    return Outcome({"running": False, "stopped": platform.server.stop()})


def status(platform: LabelStudio) -> Outcome:
    running = platform.server.running()
    if platform.address() == OWN_SERVER and not (running and platform.server.is_healthy(running)):
        return Outcome({"running": False, "url": None, "invite": None}, ["It is still starting."] if running else [])
    with platform.connect() as studio:
        return Outcome({"running": True, "url": studio.url, "invite": studio.invite_link()})
