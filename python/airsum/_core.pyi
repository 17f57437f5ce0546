from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

_Rule = Callable[[list[float], list[float], float], tuple[list[float], float]]


class InputError(ValueError):
    ...


class RunError(RuntimeError):
    ...


class Options:
    def __init__(self, config: str | PathLike[str], settings: dict[str, str],
                 rule: _Rule | None) -> None: ...


class Link:
    def __init__(self, options: Options) -> None: ...
    def aggregate(self, rows: NDArray[Any]) -> NDArray[Any]: ...
    def get_warnings(self) -> list[tuple[str, str]]: ...
    def last_round(self) -> dict[str, float]: ...


def run(options: Options, out: str | PathLike[str], resume: bool) -> Path: ...
def version() -> str: ...
