"""Matplotlib's figures as inline SVG, in the page's own colours and font."""

import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from markupsafe import Markup
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Each name is a variable of the style sheet, and is drawn in a stand-in that is then replaced.
_NAMES = ("text", "quiet", "line", "band", "biased", "undecided", "within_tolerance", *(f"series{n}" for n in range(6)))
COLOURS = {name: f"#0a0b{number:02x}" for number, name in enumerate(_NAMES)}
_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fairgate",
    "font.size": 9,
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "legend.frameon": False,
    "text.color": COLOURS["text"],
    **dict.fromkeys(("axes.edgecolor", "axes.labelcolor", "xtick.color", "ytick.color"), COLOURS["quiet"]),
}
_WIDTH_INCHES = 4.4
_LONGEST_LABEL = 58


@dataclass
class Chart:
    title: str
    svg: Markup = Markup()  # noqa: RUF009


@contextmanager
def drawing(chart: Chart, height_inches: float) -> Iterator[Axes]:
    """Gives the axes to draw on, and then fills `chart.svg`."""
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure, text = Figure((_WIDTH_INCHES, height_inches), layout="constrained"), io.StringIO()
        yield figure.subplots()
        figure.savefig(
            text, format="svg", transparent=True, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type"))
        )
    names = {colour: name for name, colour in COLOURS.items()}
    svg = re.sub(r"(?<=: )#0a0b\w\w(?=[;\"])", lambda found: f"var(--{names.get(found[0])})", text.getvalue())
    # Matplotlib has escaped the labels.
    chart.svg = Markup(svg[svg.index("<svg") :])


def series_colour(number: int) -> str:
    return COLOURS[f"series{number % 6}"]


def label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """One line that fits. The tables have it whole."""
    text = "".join(character if character.isprintable() else " " for character in text)
    return text if len(text) <= longest else f"{text[: longest // 2]}…{text[1 - longest // 2 :]}"
