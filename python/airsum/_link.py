"""Averaging arrays over the air."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _core
from ._options import PathName, PowerRule, make_options


def convert_to_array(x: Any) -> NDArray[Any]:
    if isinstance(x, (list, tuple)):
        rows = [convert_to_array(row) for row in x]
        if len({row.shape for row in rows}) > 1:
            raise _core.InputError("cannot average the array: its rows differ in length")
        return np.array(rows)
    if np.ma.is_masked(x):  # type: ignore[no-untyped-call]
        raise _core.InputError("cannot average the array: some of its values are masked")
    # A tensor that tracks gradients exposes its memory only when detached.
    return np.asarray(x.detach() if hasattr(x, "detach") else x)


class Link:
    """A link that averages arrays, in one round for each call.

    `config` is a settings file, `settings` has overrides such as {"channel.snr_db": 20}, and `rule`
    replaces power.scheme.
    """

    def __init__(self, config: PathName | None = None, settings: Mapping[str, object] | None = None,
                 *, rule: PowerRule | None = None) -> None:
        self._link = _core.Link(make_options(config, settings, rule))
        self._has_warned = False

    def aggregate(self, x: ArrayLike) -> NDArray[Any]:
        """Estimates the mean of the rows of a K x M array or CPU tensor, without modifying it.

        Raises InputError for an invalid array, and RunError if every attempt of the round fails.
        """
        rows = x if type(x) is np.ndarray else convert_to_array(x)
        if rows.dtype.kind not in "fiub":
            raise _core.InputError(f"cannot average the array: {rows.dtype} is not a real number")
        if rows.ndim != 2:
            raise _core.InputError(
                f"cannot average the array: its shape is {rows.shape}, but it must be (K, M)")
        is_single_precision = rows.dtype.kind == "f" and rows.itemsize <= 4
        rows = rows.astype(np.float32 if is_single_precision else np.float64, copy=False)
        if not (rows.flags.forc and rows.flags.aligned):
            rows = rows.copy()
        mean = self._link.aggregate(rows)
        if not self._has_warned:
            self._has_warned = True
            for _, message in self._link.get_warnings():
                warnings.warn(message, RuntimeWarning, stacklevel=2)
        return mean

    @property
    def warnings(self) -> list[dict[str, str]]:
        """The last round's warnings, as in summary.json. The first round's are also issued."""
        return [{"code": code, "message": message} for code, message in self._link.get_warnings()]

    @property
    def last_round(self) -> dict[str, float]:
        """The metrics of the last round, keyed by the column names of rounds.csv."""
        return self._link.last_round()
