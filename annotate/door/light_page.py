"""The pages behind a personal link: plain forms that work without their script, and with no cookie."""

import re
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import parse_qs

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response

from empdata.annotate.door.desk import Desk
from empdata.annotate.door.limits import body_of
from empdata.annotate.door.view import NOTICES, RefusedError, View
from empdata.annotate.screens.pages import SCRIPT_HASH, as_form, render
from empdata.schemas.protocol import FormError
from empdata.schemas.records import Comment

COOKIE = "empdata_link"
_POLICY = (
    f"default-src 'none'; script-src '{SCRIPT_HASH}'; connect-src 'self'; style-src 'unsafe-inline'; img-src data:; "
    "form-action 'self'; frame-ancestors 'none'"
)
_UNREADABLE = "The form could not be read. Please reload the page."
Form = dict[str, list[str]]


def page(
    view: View,
    *,
    link: str = "",
    notice: str = "",
    problem: str = "",
    wrong: Mapping[str, str] | None = None,
    given: Form | None = None,
    status: int = 200,
) -> Response:
    """`wrong` has a problem for each question, and `given` is a form that was sent and not saved."""
    if given is None:
        given = as_form(view.protocol, view.earlier) if view.protocol and view.earlier else {}
    html = render("door", view=view, link=link, notice=notice, problem=problem, wrong=wrong or {}, given=given)
    return HTMLResponse(html, status, {"content-security-policy": _POLICY})


async def show(desk: Desk, request: Request, link: str) -> Response:
    code, earlier = request.query_params.get("notice", ""), request.query_params.get("item")
    notice = NOTICES.get(code, "")
    if earlier:
        try:
            return page(await run_in_threadpool(desk.view_of, link, _number(earlier), to_change=True), link=link)
        except RefusedError as refusal:
            return page(
                await run_in_threadpool(desk.view, link), link=link, problem=str(refusal), status=refusal.status
            )
    view = await run_in_threadpool(desk.view, link)
    if view.step != "rate" or view.project is None:
        return page(view, link=link, notice=notice)
    # Label Studio's screen has a path of its own. The link in the address keeps two raters' tabs apart.
    query = f"labeling=1&link={link}{f'&notice={code}' if notice else ''}"
    return with_cookie(RedirectResponse(f"/projects/{view.project}/data?{query}", 303), request, link)


def with_cookie(response: Response, request: Request, link: str) -> Response:
    """For the files of Label Studio's screen, which the browser fetches by itself."""
    response.set_cookie(COOKIE, link, httponly=True, samesite="lax", secure=request.url.scheme == "https")
    return response


async def instructions(desk: Desk, link: str) -> Response:
    view = await run_in_threadpool(desk.view, link, hand_out=False)
    if view.protocol and not view.is_survey:
        view = replace(view, step="instructions", code=None)
    return page(view, link=link)


async def take(desk: Desk, request: Request, link: str) -> Response:
    try:
        # A browser sends every line break as CRLF.
        form = parse_qs(
            (await body_of(request)).decode().replace("%0D%0A", "%0A"), errors="strict", max_num_fields=2000
        )
    except ValueError as error:
        raise RefusedError(400, _UNREADABLE) from error
    action, seen = form.pop("_do", [""])[0], next(iter(form.pop("_seen", [])), None)
    if action in ("agree", "decline"):
        notice = await run_in_threadpool(desk.consent, link, agreed=action == "agree", seen=seen)
    elif action == "begin":
        notice = await run_in_threadpool(desk.begin, link, seen)
    elif action == "go-on":
        notice = await run_in_threadpool(desk.go_on, link, _number(form.pop("_handout", [""])[0]))
    elif action in ("answer", "skip"):
        number, comment = _number(form.pop("_handout", [""])[0]), _comment(form)
        answers = {name: values[0] if len(values) == 1 else values for name, values in form.items()}
        try:
            given = answers if action == "answer" else None
            notice = await run_in_threadpool(desk.submit, link, number, given, comment)
        except (FormError, RefusedError) as error:
            return await _not_saved(desk, request, link, number, form, comment, error)
    else:
        raise RefusedError(400, _UNREADABLE)
    onward = f"/r/{link}{f'?notice={notice}' if notice else ''}"
    return JSONResponse({"next": onward}) if wants_json(request) else RedirectResponse(onward, 303)


def _comment(form: Form) -> Comment | None:
    """An empty box takes an earlier comment back only if the page showed that comment, which a second tab may not."""
    comment, was_shown = Comment(bool(form.pop("_flag", [])), "".join(form.pop("_comment", []))), form.pop("_shown", [])
    return comment if any(comment) or was_shown else None


def wants_json(request: Request) -> bool:
    """A page's script does, so that the form stays on the screen whatever goes wrong."""
    return request.url.path.startswith("/api/") or request.headers.get("accept") == "application/json"


def not_saved(error: FormError) -> str:
    return " ".join(["Not saved yet.", *error.for_rater.values()])


async def _not_saved(
    desk: Desk,
    request: Request,
    link: str,
    number: int,
    form: Form,
    comment: Comment | None,
    error: FormError | RefusedError,
) -> Response:
    problem, wrong, status = (
        (not_saved(error), error.for_rater, 422) if isinstance(error, FormError) else (str(error), {}, error.status)
    )
    if wants_json(request):
        return JSONResponse({"detail": problem, "wrong": list(wrong)}, status)
    view = await run_in_threadpool(desk.view_of, link, number)
    view = replace(view, comment=comment or view.comment)
    return page(view, link=link, problem=problem, wrong=wrong, given=form, status=status)


def _number(text: str) -> int:
    if not re.fullmatch(r"[0-9]{1,15}", text):
        raise RefusedError(400, _UNREADABLE)
    return int(text)
