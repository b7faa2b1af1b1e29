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

# Each name is a variable of the page's style sheet. Matplotlib cannot draw in a variable, so it draws in a stand-in
# colour, which is then replaced in the SVG.
_SERIES_NAMES = ("series0", "series1", "series2", "series3", "series4", "series5")
_COLOUR_NAMES = ("text", "quiet", "line", "band", "biased", "undecided", "within_tolerance", *_SERIES_NAMES)
COLOURS = {name: f"#0a0b{number:02x}" for number, name in enumerate(_COLOUR_NAMES)}
_STAND_IN = re.compile(r"(?<=: )#0a0b\w\w(?=[;\"])")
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
    "axes.edgecolor": COLOURS["quiet"],
    "axes.labelcolor": COLOURS["quiet"],
    "xtick.color": COLOURS["quiet"],
    "ytick.color": COLOURS["quiet"],
}
_NO_METADATA = {"Creator": None, "Date": None, "Format": None, "Type": None}
_WIDTH_INCHES = 4.4
_LONGEST_LABEL = 58


@dataclass
class Chart:
    """A chart of the report's page. Its `svg` is empty until `drawing` fills it."""

    title: str
    svg: Markup = Markup()  # noqa: RUF009
    shows_a_bias: bool = False


@contextmanager
def drawing(chart: Chart, height_inches: float) -> Iterator[Axes]:
    """Yield the axes to draw on, and fill `chart.svg` when the block ends.

    Example:
        chart = Chart("Selection rates")
        with drawing(chart, height_inches=2) as axes:
            axes.barh(["F", "M"], [0.4, 0.5], color=series_colour(0))
    """
    with rc_context(_STYLE), warnings.catch_warnings():  # type: ignore[arg-type]
        # The browser draws the text, with its own fonts.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        figure = Figure((_WIDTH_INCHES, height_inches), layout="constrained")
        yield figure.subplots()
        file = io.StringIO()
        figure.savefig(file, format="svg", transparent=True, metadata=_NO_METADATA)
    svg = _with_page_colours(file.getvalue())
    # Matplotlib has escaped the labels.
    chart.svg = Markup(svg[svg.index("<svg") :])


def _with_page_colours(svg: str) -> str:
    """Return the SVG with each stand-in colour replaced by its variable of the style sheet."""
    names = {colour: name for name, colour in COLOURS.items()}
    return _STAND_IN.sub(lambda match: f"var(--{names.get(match[0])})", svg)


def series_colour(number: int) -> str:
    """Return the colour for the series of this number. The colours repeat once all are used."""
    name = _SERIES_NAMES[number % len(_SERIES_NAMES)]
    return COLOURS[name]


def label(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Return the text on one line, without its middle if it is too long. The report's tables have it whole."""
    line = "".join(character if character.isprintable() else " " for character in text)
    if len(line) <= longest:
        return line
    half = longest // 2
    return f"{line[:half]}…{line[1 - half :]}"
