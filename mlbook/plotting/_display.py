"""Notebook outputs that look the same in the HTML book and in JupyterLab."""

import base64
import html
import inspect
import io
import textwrap
from collections.abc import Callable, Iterable
from importlib.resources import files
from string import Template
from typing import Any, NamedTuple, TypeVar

import matplotlib.pyplot as plt
from IPython.display import display
from matplotlib.figure import Figure

Step = TypeVar("Step")

MOST_FRAMES = 120


class Output:
    """One output in several formats. Only its plain text is kept in a stored notebook."""

    def __init__(self, formats: dict[str, str], alt: str = "") -> None:
        self.formats, self.alt = formats, alt

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, str], dict[str, Any]]:
        return self.formats, {"image/png": {"alt": self.alt}} if self.alt else {}

    def __repr__(self) -> str:
        return self.formats["text/plain"]


class _Frame(NamedTuple):
    image: str
    caption: str


def show(figure: Figure, alt: str) -> None:
    """Display and close a figure, with a description for readers who cannot see it."""
    formats = {"image/png": _encode(figure, "png"), "text/plain": f"Figure: {alt}"}
    plt.close(figure)
    display(Output(formats, alt))


def source(*functions: Any) -> Output:
    """The code that these functions run, read from the installed package."""
    code = "\n\n".join(
        textwrap.dedent(inspect.getsource(getattr(function, "py_func", function)))
        for function in functions
    )
    # Markdown, so that the page highlights it in the reader's own light or dark theme.
    return Output({"text/markdown": f"````python\n{code}````", "text/plain": code})


def slider(
    steps: Iterable[Step], draw: Callable[[Step], Figure], describe: Callable[[Step], str]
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
    frames: list[_Frame] = []
    for step in steps:
        if len(frames) == MOST_FRAMES:
            raise ValueError(
                f"A slider holds at most {MOST_FRAMES} steps. Thin them with itertools.islice."
            )
        figure = draw(step)
        frames.append(_Frame(_encode(figure, "webp"), describe(step)))
        plt.close(figure)
    if not frames:
        raise ValueError("A slider needs at least one step.")
    still = _encode(figure, "png")  # for viewers that show no HTML
    captions = [f"Step {n} of {len(frames)}. {frame.caption}" for n, frame in enumerate(frames, 1)]
    images, paragraphs = [], []
    for n, (frame, caption) in enumerate(zip(frames, map(html.escape, captions), strict=True)):
        shown = "none" if n else "block"
        images.append(
            f'<img src="data:image/webp;base64,{frame.image}" alt="{caption}"'
            f' style="display:{shown};max-width:100%;height:auto;margin:auto">'
        )
        paragraphs.append(f'<div style="display:{shown}">{caption}</div>')
    page = Template(
        files(__package__).joinpath("slider.html").read_text(encoding="utf-8")
    ).substitute(images="".join(images), captions="".join(paragraphs), n_frames=len(frames))
    formats = {"text/html": page, "image/png": still, "text/plain": "\n".join(captions)}
    return Output(formats, alt=captions[-1])


def _encode(figure: Figure, kind: str) -> str:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=kind)
    return base64.b64encode(buffer.getvalue()).decode()
