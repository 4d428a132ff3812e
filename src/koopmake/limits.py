"""How long a forecast may be."""

from typing import Any

import numpy as np

from koopmake.errors import KoopmakeError

LARGEST_FORECAST = 8 * 2**30


def checked_steps(steps: Any, *, bytes_per_step: int = 0) -> int:
    if isinstance(steps, bool) or not isinstance(steps, int | np.integer) or not 0 <= steps < 2**31:
        raise KoopmakeError(f"steps should be a whole number from 0 to 2^31 - 1, but it is {steps!r}.")
    if int(steps) * bytes_per_step > LARGEST_FORECAST:
        raise KoopmakeError("The forecast would take more than 8 GB. Ask for fewer steps or states at a time.")
    return int(steps)
