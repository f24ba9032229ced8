"""Short names for the array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Reals = NDArray[Any]  # floats of 32 or 64 bits
