"""Names for array types."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]  # NumPy's stubs mistype too many float results to say more
Integers = NDArray[np.intp]
Mask = NDArray[np.bool_]
