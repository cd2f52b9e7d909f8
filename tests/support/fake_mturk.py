"""MTurk's requester API as its reference and botocore's service model describe it."""

import csv
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape


class FakeMturk:
    def __init__(self):
        self.hits, self.tokens, self.assignments = [], {}, {}
        # Whether to act on a call and then lose its reply.
        self.lose = lambda operation: False
        self.listed = True

    def __call__(self, request):
        assert request.headers["authorization"].startswith("AWS4-HMAC-SHA256")
        operation = request.headers["x-amz-target"].split(".")[1]
        reply = getattr(self, operation)(request.json)
        return None if self.lose(operation) else reply

    def CreateHIT(self, body):
        token = body["UniqueRequestToken"]
        assert len(token) <= 64
        assert len(body["Question"].encode()) <= 65_535
        assert ElementTree.fromstring(body["Question"]).findtext("{*}HTMLContent").strip().startswith("<!DOCTYPE html>")
        if token in self.tokens:
            message = f"There is already a HIT ({self.tokens[token]}) with this token."
            return 400, {
                "__type": "RequestError",
                "Message": message,
                "TurkErrorCode": "AWS.MechanicalTurk.HitAlreadyExists",
            }
        self.hits.append(body | {"HITId": f"HIT{len(self.hits)}"})
        self.tokens[token] = self.hits[-1]["HITId"]
        return 200, {"HIT": {"HITId": self.tokens[token]}}

    def ListHITs(self, body):
        return page(
            "HITs",
            [{key: hit[key] for key in ("HITId", "RequesterAnnotation")} for hit in self.hits if self.listed],
            body,
        )

    def ListAssignmentsForHIT(self, body):
        return page("Assignments", self.assignments.get(body["HITId"], []), body)

    def work(self, hit, worker, answers, status="Submitted"):
        parts = [
            f"<Answer><QuestionIdentifier>{name}</QuestionIdentifier><FreeText>{escape(str(value))}</FreeText></Answer>"
            for name, value in answers.items()
        ]
        schema = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/2005-10-01/QuestionFormAnswers.xsd"
        self.assignments.setdefault(hit["HITId"], []).append(
            {
                "AssignmentId": hit["HITId"] + worker,
                "WorkerId": worker,
                "AssignmentStatus": status,
                "AcceptTime": 1.7e9,
                "SubmitTime": 1.7e9 + 40,
            }
            | {"Answer": f'<QuestionFormAnswers xmlns="{schema}">{"".join(parts)}</QuestionFormAnswers>'}
        )


def page(key, rows, body):
    start = int(body.get("NextToken", 0))
    chosen = rows[start : start + min(body.get("MaxResults", 10), 100)]
    return 200, {key: chosen, "NumResults": len(chosen)} | ({"NextToken": str(start + len(chosen))} if chosen else {})


def results(rows):
    """A results file's row for each (batch row, worker, answers, status)."""
    return [
        {
            "HITId": f"H{row['item']}",
            "AssignmentId": f"A{row['item']}{worker}",
            "WorkerId": worker,
            "AssignmentStatus": status,
        }
        | {"SubmitTime": "Sun May 02 15:56:18 PDT 2021", "WorkTimeInSeconds": "480"}
        | {f"Input.{name}": cell for name, cell in row.items()}
        | {f"Answer.{name}": value for name, value in answers.items()}
        for row, worker, answers, status in rows
    ]


def turkle_results(path, rows):
    """A row for each (batch row, user's name or None, answers), as Turkle 3.1's `Batch.to_csv` writes it."""
    users = [None, *sorted({user for _, user, _ in rows} - {None})]
    tasks = list(dict.fromkeys(row["item"] for row, _, _ in rows))
    written = [
        {"HITId": tasks.index(row["item"]) + 1, "AssignmentId": number, "WorkerId": users.index(user) or None}
        | {"SubmitTime": "Sun May 02 15:56:18 UTC 2021", "WorkTimeInSeconds": 40}
        | {f"Input.{name}": cell for name, cell in row.items()}
        | {f"Answer.{name}": value for name, value in (answers | {"assignmentId": number}).items()}
        | {"Turkle.Username": user or ""}
        for number, (row, user, answers) in enumerate(rows, 1)
    ]
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list({name: 0 for row in written for name in row}), quoting=csv.QUOTE_ALL)
        writer.writeheader()
        writer.writerows(written)
    return path
