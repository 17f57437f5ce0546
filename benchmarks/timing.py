"""Process timing and table output for the benchmarks."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


class CommandError(Exception):
    pass


@dataclass
class ResourceUsage:
    cpu_s: float
    wall_s: float
    peak_bytes: int


@dataclass
class BenchmarkRunner:
    """Runs the program in a temporary directory."""

    program: Path
    working_directory: Path

    def measure_command(self, *arguments: str | Path) -> ResourceUsage:
        start = time.perf_counter()
        # GNU time forks from a small process, so the peak is not that of this interpreter.
        with open(self.working_directory / "log", "w") as log, subprocess.Popen(
            ["time", "--format=%M", "--output=peak", self.program, *arguments],
            cwd=self.working_directory, stdout=log, stderr=log,
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start
        if status != 0:
            raise CommandError(
                f"airsum {arguments[0]} failed: {(self.working_directory / 'log').read_text()}")
        peak = 1024 * int((self.working_directory / "peak").read_text())
        return ResourceUsage(usage.ru_utime + usage.ru_stime, wall_s, peak)

    def measure_run(self, *arguments: str | Path, settings: str = "") -> ResourceUsage:
        """Runs a command with the output directory `run` and space-separated `settings`."""
        shutil.rmtree(self.working_directory / "run", ignore_errors=True)
        return self.measure_command(*arguments, *(f"--set={setting}"
                                                  for setting in settings.split()), "--out=run")

    def measure_aggregate(self, settings: str) -> ResourceUsage:
        return self.measure_run("aggregate", "--input=x.npy", "--output=mean.npy",
                                settings=settings)

    def read_summary(self) -> dict[str, Any]:
        return dict(json.loads((self.working_directory / "run" / "summary.json").read_text()))

    def run_compiled(self, name: str) -> list[list[str]]:
        """Returns the fields of each line that benchmarks/NAME.cpp prints."""
        output = subprocess.check_output([self.program.with_name(f"airsum_bench_{name}")],
                                         text=True)
        return [line.split() for line in output.splitlines()]


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def run_benchmarks(description: str | None, *benchmarks: Callable[[BenchmarkRunner],
                                                                  bool | None]) -> None:
    """Runs every benchmark, and exits with 1 if any has missed its target."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("program", type=Path)
    program = parser.parse_args().program.resolve()
    with tempfile.TemporaryDirectory() as working_directory:
        meets_target = [
            benchmark(BenchmarkRunner(program, Path(working_directory)))
            for benchmark in benchmarks]
    sys.exit(1 if False in meets_target else 0)
