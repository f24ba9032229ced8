"""The packages that only the chapters need."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def book_extra() -> Iterator[None]:
    """Wrap imports from the `book` extra, so that a missing one says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"This needs {error.name}, which comes with mlbook's `book` extra. "
            'In the folder of your mlbook clone, run: pip install ".[book]"',
            name=error.name,
        ) from error
