"""Vectors as the index's own SQL takes them."""

import numpy as np


def halfvec(vector: np.ndarray) -> str:
    """pgvector's text form. Five digits name a 16-bit float exactly."""
    numbers = ",".join(["%.5g"] * len(vector)) % tuple(vector.astype(np.float16).tolist())
    return f"[{numbers}]"
