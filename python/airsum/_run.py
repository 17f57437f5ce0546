"""Running a trial, and reading an output directory."""

import csv
import json
import tomllib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from ._options import PathName, PowerRule, make_options

SUMMARY_FORMAT = 1
Columns = dict[str, NDArray[Any]]


def parse_column(name: str, cells: tuple[str, ...]) -> NDArray[Any]:
    if name not in ("damage", "failure_codes", "excluded_devices", "reason", "serial",
                    "last_error"):
        try:
            values = np.array([cell or "nan" for cell in cells], float)
            return values.astype(int) if name in ("point", "trial", "round", "device") else values
        except ValueError:
            pass
    # A leading quote only keeps a spreadsheet from taking the text for a formula.
    return np.array([cell.removeprefix("'") for cell in cells])


@dataclass(frozen=True)
class Run:
    """The output directory of a run, a sweep or a calibration. Files are read lazily."""

    folder: Path

    @cached_property
    def summary(self) -> dict[str, Any]:
        """Empty if the run has not ended."""
        path = self.folder / "summary.json"
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    @cached_property
    def settings(self) -> dict[str, Any]:
        return tomllib.loads((self.folder / "config.toml").read_text("utf-8-sig"))

    @cached_property
    def model(self) -> NDArray[np.float32]:
        return np.asarray(np.load(self.folder / "model.npy"))

    @cached_property
    def rounds(self) -> Columns:
        return self.table("rounds")

    def table(self, name: str) -> Columns:
        """The columns of NAME.csv, with NaN for an empty number."""
        path = self.folder / f"{name}.csv"
        with path.open(encoding="utf-8-sig", newline="") as file:
            has_ended = bool(self.summary)
            rows = list(csv.reader(line for line in file if has_ended or line.endswith("\n")))
        rows = [row for row in rows if any(row)]
        if not rows or len(rows[0]) < 2 or any(len(row) != len(rows[0]) for row in rows):
            raise _core.InputError(f"cannot read {path}: it must have one row of headings, and "
                                   "as many cells in every row, with commas between them")
        return {cells[0].lower(): parse_column(cells[0].lower(), cells[1:]) for cells in zip(*rows)}


def load(folder: PathName) -> Run:
    """Opens the output directory of a run, a sweep or a calibration."""
    result = Run(Path(folder))
    if not (result.folder / "config.toml").is_file():
        raise _core.InputError(f"{folder} is not a run directory: it has no config.toml")
    if result.summary.get("format", SUMMARY_FORMAT) > SUMMARY_FORMAT:
        raise _core.InputError(f"a later release of airsum wrote {folder}")
    return result


def run(config: PathName | None = None, settings: Mapping[str, object] | None = None, *,
        out: PathName | None = None, resume: bool = False, rule: PowerRule | None = None) -> Run:
    """Trains as `airsum run` does. Raises RunError unless the run finishes; its records stay."""
    result = load(_core.run(make_options(config, settings, rule), out or "", resume).absolute())
    for warning in result.summary["warnings"]:
        warnings.warn(warning["message"], RuntimeWarning, stacklevel=2)
    return result
