"""MTurk's requester API, at whichever endpoint still speaks it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC
from typing import Any
from xml.etree import ElementTree
from xml.sax.saxutils import escape

from empdata.corpora.sources.mturk import Assignment
from empdata.schemas.errors import EmpdataError, InputError, quoted
from empdata.schemas.extras import require_extra
from empdata.schemas.hashing import digest
from empdata.schemas.records import Json

MAX_QUESTION_BYTES = 65_535
_SCHEMA = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2011-11-11/HTMLQuestion.xsd"
_DAY = 24 * 3600


def question(html: str) -> str:
    content = f"<![CDATA[{html}]]>" if "]]>" not in html else escape(html)
    return (
        "<HTMLQuestion "
        f'xmlns="{_SCHEMA}"><HTMLContent>{content}</HTMLContent><FrameHeight>0</FrameHeight></HTMLQuestion>'
    )


class MturkApi:
    def __init__(self, endpoint: str) -> None:
        require_extra("mturk", "MTurk's API", "boto3")
        import boto3
        from botocore.config import Config

        # Given outright, since boto3 would otherwise go on to ask a cloud's metadata address for keys.
        key, secret, session = (
            os.environ.get(f"AWS_{name}") for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")
        )
        if not key or not secret:
            raise InputError("Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY to use MTurk's API.")
        self._endpoint = endpoint
        config = Config(retries={"mode": "standard", "max_attempts": 2}, defaults_mode="legacy")
        self._client = boto3.Session(key, secret, session, "us-east-1").client(
            "mturk", endpoint_url=endpoint, config=config
        )

    def hits(self) -> dict[str, str]:
        """Each HIT's id by its annotation, which holds our batch and item."""
        return {hit.get("RequesterAnnotation", ""): hit["HITId"] for hit in self._pages("list_hits", "HITs")}

    def create(self, annotation: str, title: str, xml: str, ratings: int, reward: float) -> None:
        """The request token makes a repeat within a day an error, and not a second HIT to pay for."""
        with self._explained(unless="HitAlreadyExists"):
            self._client.create_hit(
                Title=title[:128],
                Description="Read short texts and rate them.",
                Question=xml,
                Reward=f"{reward:.2f}",
                MaxAssignments=ratings,
                LifetimeInSeconds=7 * _DAY,
                AssignmentDurationInSeconds=3600,
                RequesterAnnotation=annotation,
                UniqueRequestToken=digest(annotation),
            )

    def assignments(self, hit: str, inputs: dict[str, str]) -> Iterator[Assignment]:
        for found in self._pages("list_assignments_for_hit", "Assignments", HITId=hit):
            answers = {
                one.findtext("{*}QuestionIdentifier", ""): one.findtext("{*}FreeText", "")
                for one in ElementTree.fromstring(found["Answer"]).findall("{*}Answer")
            }
            seconds = (found["SubmitTime"] - found["AcceptTime"]).total_seconds()
            status, time = found["AssignmentStatus"].lower(), found["SubmitTime"].astimezone(UTC).isoformat()
            yield Assignment(0, hit, found["AssignmentId"], found["WorkerId"], status, seconds, time, inputs, answers)

    def _pages(self, operation: str, key: str, **arguments: Any) -> list[Json]:
        with self._explained():
            pages = self._client.get_paginator(operation).paginate(**arguments, PaginationConfig={"PageSize": 100})
            return [row for page in pages for row in page[key]]

    @contextmanager
    def _explained(self, unless: str | None = None) -> Iterator[None]:
        from botocore.exceptions import BotoCoreError, ClientError

        try:
            yield
        except (BotoCoreError, ClientError) as error:
            if unless is None or unless not in str(getattr(error, "response", "")):
                raise EmpdataError(
                    f"{self._endpoint}: {quoted(error, 400)}\nRunning again continues, and pays for nothing twice."
                ) from None
