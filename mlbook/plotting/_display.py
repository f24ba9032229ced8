"""Notebook outputs that look the same in the HTML book and in JupyterLab."""

import base64
import copy
import html
import inspect
import io
import textwrap
from collections.abc import Callable, Iterable
from importlib.resources import files
from itertools import islice
from string import Template
from typing import Any, TypeVar

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.axes import Axes
from matplotlib.figure import Figure

Step = TypeVar("Step")

MOST_FRAMES = 120


class Output:
    """One output in several formats. Only its plain text is kept in a stored notebook."""

    def __init__(self, formats: dict[str, str]) -> None:
        self.formats = formats

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        return self.formats

    def __repr__(self) -> str:
        return self.formats["text/plain"]


def show(figure: Figure | Axes, alt: str) -> None:
    """Display and close a figure, with a description for readers who cannot see it."""
    figure = _whole(figure)
    png = _encode(figure, "png")
    plt.close(figure)
    # Neither the book nor JupyterLab would put a description on a bare image.
    image = _image_tag(png, "png", alt)
    display(Output({"text/html": image, "image/png": png, "text/plain": f"Figure: {alt}"}))


def source(*functions: Any) -> Output:
    """The code that these functions run, read from the installed package."""
    code = "\n\n".join(
        textwrap.dedent(inspect.getsource(getattr(function, "py_func", function)))
        for function in functions
    )
    # Markdown, so that the page highlights it in the reader's own light or dark theme.
    return Output({"text/markdown": f"````python\n{code}````", "text/plain": code})


def record(steps: Iterable[Step], most: int | None = None) -> list[Step]:
    """Copies of a solver's first `most` steps, which may share arrays while it runs."""
    return [copy.deepcopy(step) for step in islice(steps, most)]


def slider(
    steps: Iterable[Step], draw: Callable[[Step], Figure | Axes], describe: Callable[[Step], str]
) -> Output:
    """A slider over a solver's steps. It needs no kernel, server or network.

    Parameters
    ----------
    steps : iterable
        At most 120. Each is drawn before the next is asked for, so they may share arrays.
    draw : callable
        Returns a new figure for a step.
    describe : callable
        Returns a step's caption, as plain text.
    """
    frames: list[tuple[str, str]] = []
    for step in steps:
        if len(frames) == MOST_FRAMES:
            raise ValueError(
                f"A slider holds at most {MOST_FRAMES} steps. Thin them with itertools.islice."
            )
        figure = _whole(draw(step))
        frames.append((_encode(figure, "webp"), describe(step)))
        plt.close(figure)
    if not frames:
        raise ValueError("A slider needs at least one step.")
    captions, image_tags, caption_tags = [], [], []
    for n, (image, text) in enumerate(frames, 1):
        captions.append(f"Step {n} of {len(frames)}. {text}")
        shown = "block" if n == 1 else "none"
        image_tags.append(_image_tag(image, "webp", captions[-1], shown))
        caption_tags.append(f'<div style="display:{shown}">{html.escape(captions[-1])}</div>')
    template = Template(files(__package__).joinpath("slider.html").read_text(encoding="utf-8"))
    page = template.substitute(
        images="".join(image_tags), captions="".join(caption_tags), n_frames=len(frames)
    )
    still = _encode(figure, "png")  # for viewers that show no HTML
    return Output({"text/html": page, "image/png": still, "text/plain": "\n".join(captions)})


def _whole(figure: Any) -> Any:
    return figure.figure if isinstance(figure, Axes) else figure


def _image_tag(data: str, kind: str, alt: str, shown: str = "block") -> str:
    return (
        f'<img src="data:image/{kind};base64,{data}" alt="{html.escape(alt)}"'
        f' style="display:{shown};max-width:100%;height:auto">'
    )


def _encode(figure: Figure, kind: str) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind)
    return base64.b64encode(buffer.getvalue()).decode()
