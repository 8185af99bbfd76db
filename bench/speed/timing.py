import numpy as np


def median_ms(seconds: list[float]) -> float:
    return 1000 * float(np.median(seconds))


def p95_ms(seconds: list[float]) -> float:
    return 1000 * float(np.percentile(seconds, 95))


def spread(seconds: list[float]) -> str:
    return f"median {median_ms(seconds):.1f} ms, p95 {p95_ms(seconds):.1f} ms"
