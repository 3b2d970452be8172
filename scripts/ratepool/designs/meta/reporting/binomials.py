"""Which of two binomial counts of the same size is the larger."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from ratepool.arrays import Floats

NODES = (np.arange(32) + 0.5) / 32
DECISIVE = 12  # SDs of the difference, beyond which the answer is 0 or 1


def chance_of_more(control: ArrayLike, treated: ArrayLike, size: int) -> Floats:
    """The probability that the treated arm has more events, for known risks and `size` per arm.

    This is the double sum over both counts, to about ten decimals, found by inverting the characteristic
    function of their difference. That takes the same few nodes whether an arm holds one or a billion.
    """
    p, q = (risk[..., None] for risk in np.broadcast_arrays(control, treated))
    sd = np.sqrt(size * (p * (1 - p) + q * (1 - q)))
    reach = 2 * np.arcsin(3.5 / np.maximum(sd, 3.5))  # beyond it, the function's modulus is under exp(-24)
    angle = reach * NODES
    sine, half_sine = np.sin(angle), np.sin(angle / 2)
    log_modulus, phase = 0.0, -angle / 2
    for risk, sign in ((q, 1), (p, -1)):
        log_modulus += size / 2 * np.log1p(-4 * risk * (1 - risk) * half_sine**2)
        phase += sign * size * np.arctan2(risk * sine, 1 - 2 * risk * half_sine**2)
    integral = reach * np.mean(np.exp(log_modulus) * np.sin(phase) / half_sine, axis=-1, keepdims=True)
    score = (size * (q - p) - 0.5) / (sd + 1)
    return np.where(np.abs(score) < DECISIVE, np.clip(0.5 + integral / (2 * np.pi), 0, 1), ndtr(score))[
        ..., 0
    ]
