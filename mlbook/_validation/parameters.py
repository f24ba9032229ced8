"""Parameters out of range."""

import math
from numbers import Integral, Real
from typing import Any


def check_integer(name: str, value: Any, minimum: int) -> int:
    """Refuse anything but a whole number of at least `minimum`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}; got {value!r}.")
    return int(value)


def check_real(name: str, value: Any, minimum: float, maximum: float = math.inf) -> float:
    """Refuse anything but a finite number in this range."""
    if not (
        isinstance(value, Real) and minimum <= float(value) <= maximum and math.isfinite(value)
    ):
        allowed = (
            f"of at least {minimum}" if maximum == math.inf else f"from {minimum} to {maximum}"
        )
        raise ValueError(f"{name} must be a finite number {allowed}; got {value!r}.")
    return float(value)


def check_positive(name: str, value: Any, maximum: float = math.inf) -> float:
    """Refuse anything but a finite number above 0, up to `maximum`."""
    if not (isinstance(value, Real) and 0 < float(value) <= maximum and math.isfinite(value)):
        limit = "" if maximum == math.inf else f" and at most {maximum}"
        raise ValueError(f"{name} must be a finite number above 0{limit}; got {value!r}.")
    return float(value)


def count_of(name: str, value: Any, n: int) -> int:
    """A count of at least 1, given as an integer or as a share of n."""
    if isinstance(value, Integral):
        return check_integer(name, value, 1)
    return max(1, int(check_positive(name, value, 1) * n))


def check_option(name: str, value: Any, options: list[Any]) -> None:
    """Refuse a value that is not one of the options."""
    if value not in options:
        raise ValueError(f"{name} must be one of {options}; got {value!r}.")
