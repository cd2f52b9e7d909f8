"""Prolific's API as its reference describes it."""

import re
from urllib.parse import parse_qsl, urlsplit

TOKEN = "prolific-test-token"
REQUIRED = {
    "name",
    "description",
    "external_study_url",
    "prolific_id_option",
    "completion_codes",
    "total_available_places",
    "estimated_completion_time",
    "reward",
}
CODE_TYPES = {"COMPLETED", "FAILED_ATTENTION_CHECK", "FOLLOW_UP_STUDY", "GIVE_BONUS", "NO_CONSENT", "OTHER"}
# All that we may change once a study is published.
WHILE_RUNNING = {"content_warnings", "content_warning_details"}


class FakeProlific:
    def __init__(self):
        self.studies, self.submissions, self.published, self.lose = {}, [], 0, None
        self.filter_sets = {}

    def __call__(self, request):
        if request.headers.get("authorization") != f"Token {TOKEN}":
            return 401, {"error": {"status": 401, "title": "Authentication failed"}}
        address = urlsplit(request.path)
        asked = f"{request.method} {address.path.removeprefix('/api/v1/')}"
        reply = self.answer(asked, dict(parse_qsl(address.query)), request)
        return None if self.lose and re.fullmatch(self.lose, asked) else reply

    def answer(self, asked, query, request):
        if asked == "POST study-cost-calculator/":
            return 200, {"total_cost": request.json["reward"] * request.json["total_available_places"] * 4 / 3}
        if asked == "POST studies/":
            assert request.json.keys() >= REQUIRED
            assert isinstance(request.json["reward"], int)
            if fault := self.fault(request.json):
                return 400, {"error": {"status": 400, "detail": fault}}
            key = f"study{len(self.studies)}"
            self.studies[key] = request.json | {"id": key, "status": "UNPUBLISHED"}
            return 201, self.studies[key]
        if asked in ("GET studies/", "GET submissions/"):
            rows = list(self.studies.values())
            if "study" in query:
                rows = [one for one in self.submissions if one["study_id"] == query["study"]]
            # Pages are smaller than asked for, as a server may make them.
            start = (int(query.get("page", 1)) - 1) * 2
            return 200, {"results": rows[start : start + 2], "meta": {"count": len(rows)}}
        if asked.startswith("GET filter-sets/"):
            return 200, {"filters": self.filter_sets[asked.split("/")[1], int(query["version_number"])]}
        study = self.studies[asked.split("/")[1]]
        if asked.endswith("transition/"):
            assert (request.json, study["status"]) == ({"action": "PUBLISH"}, "UNPUBLISHED")
            study["status"], self.published = "ACTIVE", self.published + 1
        elif request.method == "PATCH":
            assert study["status"] == "UNPUBLISHED" or request.json.keys() <= WHILE_RUNNING
            if fault := self.fault(study | request.json):
                return 400, {"error": {"status": 400, "detail": fault}}
            study |= request.json
        return 200, study

    def fault(self, study):
        codes, known = study["completion_codes"], {one["participant_id"] for one in self.submissions}
        if len({code["code"] for code in codes}) < len(codes) or {code["code_type"] for code in codes} - CODE_TYPES:
            return "completion_codes"
        if study.get("content_warnings", []) not in ([], ["sensitive"], ["explicit"]):
            return "content_warnings"
        if study.get("filters") and study.get("filter_set_id"):
            return "filter_set_id"
        lists = [one["selected_values"] for one in study.get("filters", []) if one["filter_id"].startswith("custom_")]
        return "unknown participant" if any(set(ids) - known for ids in lists) else None

    def filters(self, study):
        return {one["filter_id"]: one.get("selected_values") for one in self.studies[study].get("filters", [])}

    def link(self, participant, session=None, study="study0"):
        url = self.studies[study]["external_study_url"]
        for name, value in {
            "PROLIFIC_PID": participant,
            "STUDY_ID": study,
            "SESSION_ID": session or f"s{participant}",
        }.items():
            url = url.replace(f"{{{{%{name}%}}}}", value)
        return url

    def end(self, participant, status, rater=None, study="study0"):
        code = rater and re.search(r"complete\?cc=(\w+)", rater.page.text)
        self.submissions.append(
            {
                "id": f"s{participant}",
                "participant_id": participant,
                "study_id": study,
                "status": status,
                "study_code": code and code[1],
                "ip": "203.0.113.7",
            }
        )

    def code(self, kind):
        return next(code["code"] for code in self.studies["study0"]["completion_codes"] if code["code_type"] == kind)
