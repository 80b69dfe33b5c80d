"""Seeds as JAX's random keys."""

import numpy as np
from numpy.typing import NDArray


def key_of(*seeds: int) -> NDArray[np.uint32]:
    """A key of its own for each tuple of whole numbers, however large they are."""
    return np.random.SeedSequence(seeds).generate_state(2).astype(np.uint32)
