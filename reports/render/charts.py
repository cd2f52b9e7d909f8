"""Charts by matplotlib, as SVG to place inside a report. They take the page's colours, light or dark."""

import io
import warnings
from collections.abc import Callable, Sequence
from typing import Any
from xml.etree import ElementTree

import matplotlib
import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from empdata.schemas.ratings import Floats

_INK, _SOFT, _PAPER, _ACCENT = "#1d2330", "#596274", "#fffffe", "#2f55c4"
_CSS_NAMES = {_INK: "--ink", _SOFT: "--soft", _PAPER: "--paper", _ACCENT: "--accent"}
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "empdata", "text.parse_math": False, "font.size": 9}
_STYLE |= dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), _SOFT)


def scatter(x: Floats, y: Floats, x_label: str, y_label: str, *, diagonal: bool) -> Markup:
    """With a `diagonal`, both axes share one range, so that it marks no difference."""

    def draw(axes: Axes) -> None:
        axes.plot(x, y, "o", color=_ACCENT, alpha=0.55, mew=0, gid="dots")
        axes.set(xlabel=x_label, ylabel=y_label)
        if diagonal and len(x):
            ends = [np.min([x, y]), np.max([x, y])]
            axes.plot(ends, ends, color=_SOFT, linewidth=0.6)

    return _svg(draw, 3, f"{y_label} against {x_label}")


def strips(groups: dict[str, Floats], y_label: str) -> Markup:
    def draw(axes: Axes) -> None:
        rng = np.random.default_rng(0)
        for at, values in enumerate(groups.values()):
            x = at + rng.uniform(-0.2, 0.2, len(values))
            axes.plot(x, values, "o", color=_ACCENT, alpha=0.55, mew=0, gid=f"dots-{at}")
        axes.set(ylabel=y_label, xticks=range(len(groups)), xticklabels=list(groups))

    return _svg(draw, 3, f"{y_label} in {' and '.join(groups)}")


def differences(names: Sequence[str], found: Floats, is_clear: Sequence[bool], x_label: str) -> Markup:
    """A row for each name, from its difference and its interval's two ends. A dot is filled where it is clear."""

    def draw(axes: Axes) -> None:
        axes.axvline(0, color=_SOFT, linewidth=0.8)
        for at, ((value, *ends), clear) in enumerate(zip(found, is_clear, strict=True)):
            axes.plot(ends, [at, at], color=_ACCENT, linewidth=2)
            axes.plot(value, at, "o", color=_ACCENT, mfc=_ACCENT if clear else _PAPER, ms=7, gid=f"dots-{at}")
        labels = [_shortened(name) for name in names]
        axes.set(
            xlabel=_shortened(x_label, 44), yticks=range(len(names)), yticklabels=labels, ylim=(len(names) - 0.4, -0.6)
        )
        axes.locator_params("x", nbins=5)

    return _svg(draw, 4, f"{x_label}, with 95% intervals", height=0.7 + 0.3 * len(names))


def _shortened(text: str, most: int = 22) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"


def text_map(places: Floats, groups: Sequence[int], tooltips: Sequence[str]) -> Markup:
    """A dot for each text, in its group's colour. Each group is numbered from 1 at its middle."""
    group_of, size = np.array(groups), 7 if len(groups) < 500 else 4

    def draw(axes: Axes) -> None:
        axes.set_axis_off()
        for group in sorted(set(groups)):
            own = places[group_of == group]
            axes.plot(*own.T, "o", color=colour(group), alpha=0.7, mew=0, ms=size, gid=f"dots-{group}")
            backing = {"boxstyle": "circle,pad=0.15", "color": _PAPER, "alpha": 0.8}
            x, y = np.median(own, axis=0)
            axes.annotate(str(group + 1), (x, y), color=_INK, size=14, ha="center", bbox=backing)

    in_order = [tooltips[at] for at in np.argsort(group_of, kind="stable")]
    return _svg(draw, 6, "A map on which similar texts lie near each other", in_order)


def colour(group: int) -> str:
    """Hues a golden angle apart stay distinct, however many groups there are."""
    return matplotlib.colors.to_hex(tuple(matplotlib.colors.hsv_to_rgb((group * 0.382 % 1, 0.7, 0.7 + group % 3 / 10))))


def _svg(
    draw: Callable[[Axes], None], inches: float, about: str, tooltips: Sequence[str] = (), height: float | None = None
) -> Markup:
    file = io.StringIO()
    # The browser sets the text, so a letter that matplotlib's own font lacks needs no warning.
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings(action="ignore"):
        figure = Figure((inches, height or inches), layout="constrained")
        draw(axes := figure.subplots())
        axes.spines[["top", "right"]].set_visible(False)
        figure.savefig(
            file, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    root = ElementTree.fromstring(file.getvalue())
    root.attrib = {"viewBox": root.attrib["viewBox"], "class": "chart", "role": "img", "aria-label": about}
    for element in root.iter():
        # HTML takes SVG without namespaces.
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
        for code, name in _CSS_NAMES.items() if "style" in element.attrib else ():
            element.attrib["style"] = element.attrib["style"].replace(code, f"var({name})")
    dots = [dot for part in root.iter("g") if part.get("id", "").startswith("dots") for dot in part.iter("use")]
    for at, dot in enumerate(dots):
        dot.set("class", "dot")
        if tooltips:
            ElementTree.SubElement(dot, "title").text = tooltips[at]
    return Markup(ElementTree.tostring(root, encoding="unicode"))
