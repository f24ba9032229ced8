"""Read a classifier's scores: a column for each class, or one column for two classes."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mlbook._typing import Ints


def decisions(scores: NDArray[Any]) -> NDArray[Any]:
    """What `decision_function` returns: a lone column is flat."""
    return scores[:, 0] if scores.shape[1] == 1 else scores


def winners(scores: NDArray[Any]) -> Ints:
    """The class with the highest score. Of two, the second needs a score above 0."""
    return (scores[:, 0] > 0).astype(np.intp) if scores.shape[1] == 1 else scores.argmax(axis=1)
