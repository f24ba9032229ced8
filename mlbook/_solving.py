"""Run an iterative solver, which is a generator of its steps."""

from collections import deque
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Step = TypeVar("Step")


def run(
    steps: Iterable[Step], verbose: bool | int = False, total: int | None = None, name: str = ""
) -> Step:
    """The last step, of at least one. `verbose` shows a bar that counts towards `total`."""
    return deque(tqdm(steps, name, total) if verbose else steps, maxlen=1)[0]
