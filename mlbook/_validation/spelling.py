"""What the text in a column stands for. A wrong guess would give a useless model in silence."""

import re
from typing import Any

import numpy as np

# Text with more distinct numerals than this, and little else, is not a set of names.
FEW_NUMERALS = 20
GAP_MARKS = {"", "?", "-", "--", ".", "na", "n/a", "null", "none", "missing"}
NUMBER_OR_DATE = re.compile(r"[\s$€£¥(+-]*\.?\d[\d\s.,:/'T+-]*[%€Z)]?")
LEADING_NUMBER = re.compile(r"^\s*[+-]?\d[\d.,]*\s*")


def as_number(value: Any) -> float | None:
    """The number that a value is or spells."""
    try:
        return None if isinstance(value, str) and "_" in value else float(value)
    except (TypeError, ValueError):
        return None


def refuse_disguised_numbers(values: list[Any], name: str, *, strict: bool) -> None:
    """Refuse numbers or dates that stray words or their format would turn into categories.

    `values` are distinct and not gaps. If `strict`, even a few numerals may not hide a gap's mark.
    """
    unread = [value for value in values if not is_numeral(value)]
    if not unread:
        return
    n_words = sum(not NUMBER_OR_DATE.fullmatch(str(value)) for value in unread)
    if len(unread) > 1 and len({LEADING_NUMBER.sub("", str(value)) for value in unread}) == 1:
        n_words = 0  # numbers with one unit, as in "39.1 mm"
    only_marks = all(str(value).strip().lower() in GAP_MARKS for value in unread)
    if len(values) - n_words > max(FEW_NUMERALS, 5 * n_words) or (
        strict and only_marks and len(values) > len(unread)
    ):
        raise ValueError(
            f"{name} looks like numbers or dates, but {unread[0]!r} is not a plain number. Convert "
            "it (see na_values, decimal, thousands and parse_dates in pandas.read_csv). If the "
            "values are names, use astype('category')."
        )


def is_numeral(value: Any) -> bool:
    """Whether a value is or spells a number. A Boolean is a name."""
    return not isinstance(value, bool | np.bool_) and as_number(value) is not None


def refuse_twins(known: dict[Any, int], new: list[Any], name: str, *, learning: bool) -> None:
    """Refuse a category that is another one under a different type, such as 1234 and "01234"."""
    first: dict[Any, Any] = {}
    for value in known:
        first.setdefault(_meaning(value), value)
    for value in new:
        twin = first.setdefault(_meaning(value), value)
        rounded = not learning and isinstance(value, float) and twin in known
        if twin is not value and (isinstance(twin, str) != isinstance(value, str) or rounded):
            raise ValueError(
                f"{name} has {value!r}, which is {twin!r} under another type. "
                "Give the column one type, and keep it after fit."
            )


def _meaning(value: Any) -> Any:
    number = as_number({"true": 1, "false": 0}.get(str(value).lower(), value))
    if number is None:
        return value
    return float(np.float32(number)) if abs(number) < 2**10 else number
