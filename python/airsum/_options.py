"""Converts settings and power rules for the C++ library."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core

PathName = str | PathLike[str]


@dataclass(frozen=True)
class Conditions:
    """The inputs of a power rule in one round, with an entry for each participant."""

    gains: NDArray[np.float64]
    """The amplitude at which a device's peak power arrives."""
    rms: NDArray[np.float64]
    """The root mean square of each gradient's entries."""
    noise: float
    """The variance of one entry of the sum."""

    @property
    def caps(self) -> NDArray[np.float64]:
        """The largest amplitude at which each gradient can arrive."""
        return self.gains / self.rms


PowerRule = Callable[[Conditions], tuple[ArrayLike, float]]
"""Returns the devices' amplitudes, or one for all, and the divisor of the sum."""


def flatten_settings(settings: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, str]]:
    for key, value in settings.items():
        if isinstance(value, Mapping):
            yield from flatten_settings(value, f"{prefix}{key}.")
        elif isinstance(value, (list, tuple, np.ndarray)):
            yield f"{prefix}{key}", str(np.asarray(value).tolist())
        else:
            yield f"{prefix}{key}", "auto" if value is None else str(value)


def make_options(config: PathName | None, settings: Mapping[str, object] | None,
                 rule: PowerRule | None) -> _core.Options:
    def call_rule(gains: list[float], rms: list[float], noise: float) -> tuple[list[float], float]:
        assert rule is not None
        amplitudes, divisor = rule(Conditions(np.array(gains), np.array(rms), noise))
        amplitude_array = np.asarray(amplitudes, float)
        return amplitude_array.ravel().tolist() * (1 if amplitude_array.ndim else
                                                   len(gains)), float(divisor)

    if isinstance(config, Mapping):
        raise TypeError("config is a file; give a dictionary as settings=...")
    if rule is not None and not callable(rule):
        raise TypeError("rule must be a function")
    return _core.Options(config or "", dict(flatten_settings(settings or {})),
                         call_rule if rule else None)
