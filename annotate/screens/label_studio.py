"""A protocol as a Label Studio rating screen, and that screen's results as answers."""

import unicodedata
from collections.abc import Iterator
from html import escape
from itertools import cycle, product, zip_longest
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring
from xml.sax.saxutils import quoteattr

from markupsafe import Markup

from empdata.annotate.screens.fields import as_html
from empdata.annotate.screens.pages import fields_html, get_mask_notice, has_html, render, row_width
from empdata.annotate.tasks import Task, public_id
from empdata.schemas.protocol import Protocol
from empdata.schemas.questions.base import Question
from empdata.schemas.questions.span import Spans
from empdata.schemas.records import Json

ITEM_KEY = "item"
MASK_NOTICE_KEY = "mask_notice"
_JOINER = "\u2060"
_HOTKEY_ROWS = ("123456789", "qwertyuio", "asdfghjkl", "zxcvbnm")
_STYLE = """
.lsf-sidepanels { padding-right: 0 !important } .lsf-sidepanels__wrapper { display: none !important }
.texts { display: grid; grid-template-columns: repeat(auto-fit, minmax(260px, 1fr)); gap: 12px; margin-bottom: 8px }
.text { border: 1px solid #8885; border-radius: 8px; padding: 2px 12px 10px; min-width: 0 }
.words { line-height: 1.5; overflow-wrap: anywhere }
.words *, .text h4, .written h4, .rated h4, .written textarea { unicode-bidi: plaintext; text-align: start }
.text h4, .written h4, .rated h4 { margin: 6px 0 !important; font-size: 17px !important; line-height: 1.3 !important }
.rated { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 480px), 1fr)) }
.rated { align-items: center; border-top: 1px solid #8884 }
.rated.long { grid-template-columns: 1fr }
.rated .lsf-choices { margin: 6px 0; display: flex !important; flex-wrap: wrap; gap: 8px }
.rated .lsf-choice { flex: 1 1 calc((var(--row) - 100%) * 999); min-width: 0; margin: 0 !important }
.limits h4 { font-size: 14px !important; font-weight: 400 !important; margin: 0 0 4px !important }
.mask-notice:has(h4:empty) { display: none }
.written .lsf-textarea__actions { opacity: 1 !important; visibility: visible !important }
.written .ant-form-item { margin-bottom: 4px }
[data-testid=textarea-instruction], [data-testid=textarea-submit-section] .ant-form-item { display: none }
.keys .ant-collapse { border: 0; background: none } .keys .ant-collapse-header { padding: 0 0 2px !important }
"""
# Styles an option that an earlier answer rules out: hidden, or if it is ticked, marked, with Submit switched off.
_RULED_OUT = """
{when} {option}:not(:has({ticked})) {{ display: none }}
{when} {option}:has({ticked})::after {{ content: "This does not go with your answer above."; color: #d93025 }}
{when}:has({option} {ticked}) button[name=submit] {{ opacity: .4; pointer-events: none }}"""
# Chromium misses a change of :checked that a script makes.
_TICKED = ":is(.ant-radio-checked, .ant-checkbox-checked)"
_FIELDS = """
.fields :is(.text, .card) { border: 1px solid #8885; border-radius: 8px; padding: 6px 12px 10px; margin-bottom: 8px }
.fields h2 { margin: 0 0 4px; font-size: 17px; font-weight: 600 } .fields .lsf-richtext { font-size: 16px }
.fields .lsf-richtext__container { white-space: normal }
"""
_MARKING = "Press a label, then select words under “{}”. To take a mark away, click it and press Backspace."
# Left to itself, Label Studio colours by a label's name, so the marks for two questions would look the same.
_COLOURS = ("#e69f00", "#56b4e9", "#009e73", "#cc79a7", "#0072b2", "#d55e00", "#b8a900", "#9467bd")
_KEYS = "After a text, press Tab once. Then the key in brackets chooses an option, and Ctrl+Enter submits."


def project_settings(protocol: Protocol, quota: int, *, summaries: bool) -> Json:
    return {
        "label_config": label_config(protocol, summaries=summaries),
        "expert_instruction": instructions(protocol),
        "show_instruction": True,
        "maximum_annotations": quota,
        # Otherwise Submit stays off while only boxes are filled in. Required questions are still asked for.
        "enable_empty_annotation": True,
        # A skipped item goes to someone else, and doesn't fill a place.
        "skip_queue": "REQUEUE_FOR_OTHERS",
    }


def label_config(protocol: Protocol, *, summaries: bool) -> str:
    view = Element("View")
    controls = protocol.controls
    style = _STYLE + (render("fields.css") + _FIELDS if has_html(protocol) else "")
    SubElement(view, "Style").text = style + "".join(_own_style(protocol, control) for control in controls)
    # A Header has no name, so Label Studio accepts tasks that lack its key, and leaves it empty for them.
    SubElement(
        SubElement(view, "View", className="limits mask-notice"), "Header", value=f"${MASK_NOTICE_KEY}", size="5"
    )
    _show_item(view, protocol, summaries=summaries)
    hotkeys = iter(_HOTKEY_ROWS)
    for question, following in zip_longest(controls, controls[1:]):
        kind = "written" if not question.is_rated else "rated long" if row_width(question) > 39 else "rated"
        row = SubElement(view, "View", className=f"{kind} q-{question.name}")
        asking = SubElement(row, "View")
        SubElement(
            asking, "Header", value=_literal(question.prompt + ("" if question.required else " (optional)")), size="5"
        )
        at = question.at if isinstance(question, Spans) else 0
        marking = _literal(_MARKING.format(protocol.parts(protocol.roles)[at].heading))
        if limits := marking if question.needs_item else question.limits:
            SubElement(SubElement(asking, "View", className="limits"), "Header", value=limits, size="5")
        row.append(_control(question, _keys(protocol)[at], hotkeys))
        if following and following.has_options and not (question.has_options or question.needs_item):
            # Hotkeys are off while any input has the focus, so Tab needs a stop that is none.
            panel = SubElement(
                SubElement(SubElement(view, "View", className="keys"), "Collapse"), "Panel", value="Keys"
            )
            SubElement(SubElement(panel, "View", className="limits"), "Header", value=_KEYS, size="5")
    for label, colour in zip(view.iter("Label"), cycle(_COLOURS)):
        label.set("background", colour)
    return tostring(view, encoding="unicode")


def _keys(protocol: Protocol) -> list[str]:
    """Of a task's data. Which fields the items of a set share differs from set to set, so a set is one page."""
    return ["shown_set"] if protocol.letters else [f"shown_{role}" for role in protocol.roles]


def _show_item(view: Element, protocol: Protocol, *, summaries: bool) -> None:
    texts = SubElement(view, "View", className="fields" if has_html(protocol) else "texts")
    if protocol.letters:
        SubElement(texts, "HyperText", name="shown_set", value="$shown_set", inline="true")
        return
    for part, key in zip(protocol.parts(protocol.roles), _keys(protocol), strict=True):
        card = SubElement(texts, "View", className="text")
        SubElement(card, "Header", value=_literal(part.heading), size="5")
        if has_html(protocol):
            SubElement(card, "HyperText", name=key, value=f"${key}", inline="true")
        else:
            _text(card, key)
        if summaries:
            title = _literal(f"Full {protocol.noun.lower()}")
            _text(SubElement(SubElement(card, "Collapse"), "Panel", value=title), f"text_{part.role}")


def shows_summaries(config: str) -> bool:
    return "$text_a" in config


def task_data(protocol: Protocol, task: Task) -> Json:
    return {ITEM_KEY: public_id(protocol, task.item_id)} | shown_data(protocol, task)


def shown_data(protocol: Protocol, task: Task) -> Json:
    notice = get_mask_notice(task)
    return _get_text_data(protocol, task) | ({MASK_NOTICE_KEY: notice} if notice else {})


def _get_text_data(protocol: Protocol, task: Task) -> Json:
    if protocol.letters:
        return {"shown_set": fields_html(protocol, task.texts)}
    if has_html(protocol):
        pages = [f'<div class="field" dir="auto">{as_html(part)}</div>' for part in protocol.parts(task.texts)]
        return dict(zip(_keys(protocol), pages, strict=True))
    data: Json = {}
    for role, lead, text in zip(protocol.roles, task.leads, task.texts, strict=True):
        data |= {f"shown_{role}": lead, f"text_{role}": text}
    return data


def instructions(protocol: Protocol) -> str:
    parts = [f"<p>{escape(paragraph)}</p>" for paragraph in protocol.instructions.split("\n\n") if paragraph.strip()]
    for example in protocol.examples:
        lines = [
            *((part.heading, part.text) for part in protocol.parts(example.texts)),
            *protocol.shown_answers(example),
        ]
        body = "".join(f"<b>{escape(label)}</b> {escape(text)}<br>" for label, text in lines)
        parts.append(f"<h4>Example: {escape(example.title)}</h4><p>{body}<i>{escape(example.why)}</i></p>")
    return "\n".join(parts)


def answers(results: list[Json] | None) -> Json:
    """Results come in the order of the clicks. Odd shapes are passed on, for the protocol to refuse."""
    found: dict[str, list[object]] = {}
    for result in results or []:
        value = result.get("value") if isinstance(result, dict) else result
        if isinstance(value, dict) and isinstance(value.get("text"), list):
            value = "\n".join(str(entry) for entry in value["text"] if str(entry).strip())
        elif isinstance(value, dict) and "start" not in value:
            value = next((value[key] for key in ("choices", "text", "number", "rating") if key in value), value)
        name = str(result.get("from_name")) if isinstance(result, dict) else "result"
        found.setdefault(name, []).extend(value if isinstance(value, list) else [value])
    return {name: values[0] if len(values) == 1 else values for name, values in found.items()}


def _text(parent: Element, key: str) -> None:
    SubElement(SubElement(parent, "View", className="words"), "Text", name=key, value=f"${key}")


def _own_style(protocol: Protocol, question: Question) -> str:
    """Label Studio checks no answer against another, and a project can hold no script."""

    def option(of: Question, value: str) -> str:
        return f".q-{of.name} .lsf-choice:nth-child({list(of.options).index(value) + 1})"

    style = f"\n.q-{question.name} {{ --row: {row_width(question)}rem }}"
    if next((kind for kind in map(unicodedata.bidirectional, question.prompt) if kind in ("L", "R", "AL")), "L") != "L":
        style += f"\n.q-{question.name} {{ direction: rtl }}"
    if parent := protocol.by_name.get(question.parent or ""):
        for value, answer in product(question.options, parent.options):
            if answer not in question.goes_with(value):
                when = f".lsf-editor:has({option(parent, answer)} {_TICKED})"
                style += _RULED_OUT.format(when=when, ticked=_TICKED, option=option(question, value))
    return style


def _control(question: Question, shown: str, hotkeys: Iterator[str]) -> Element:
    control = fromstring(
        render(
            f"controls/{question.control}.xml",
            q=question,
            next_hotkeys=lambda: next(hotkeys, ""),
            literal=_literal,
            # Quoted here, since HTML's escaping would let XML turn a line break into a space.
            attribute=lambda text: Markup(quoteattr(text)),
        )
    )
    # With a list in toName, the rating vanishes from some exports.
    shared = {"name": question.name, "toName": shown}
    if question.required:
        shared |= {"required": "true", "requiredMessage": _literal(f"Please answer: {question.prompt}")}
    control.attrib = shared | control.attrib
    return control


def _literal(text: str) -> str:
    """Label Studio takes $5 in static text for a variable. An invisible joiner on each side keeps it text."""
    return text.replace("$", f"{_JOINER}${_JOINER}")
