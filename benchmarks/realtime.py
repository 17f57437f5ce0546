"""Runs examples/virtual-lab.toml for 2,000 rounds in real time, through UHD.

It runs once in one process and once with a process for each radio.
"""

import csv
import json
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

from timing import BenchmarkRunner, print_heading, run_benchmarks

ROOT = Path(__file__).resolve().parents[1]
ROUNDS = 2000
RATE_TARGET = 10
RETRY_TARGET = 0.01
GROWTH_TARGET = 0.02


def read_resident_mb(pid: int) -> float:
    """The resident memory of a process and its descendants."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") / 1e6 + sum(
        read_resident_mb(int(c)) for c in children)


def read_table(path: Path) -> list[dict[str, str]]:
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def measure_trial(name: str, command: list[str], program: Path, working_directory: Path) -> bool:
    """Prints one row, and returns whether it meets its targets."""
    output_directory = working_directory / name.replace(" ", "-")
    memory = []
    with subprocess.Popen([
            *command,
            str(ROOT / "examples" / "virtual-lab.toml"), f"--out={output_directory}",
            f"--set=rounds={ROUNDS}", f"--set=emulator.air=bench-{os.getpid()}",
            "--set=backhaul.address=ipc://backhaul"], cwd=working_directory,
                          env={**os.environ, "AIRSUM":
                               str(program)}, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                          ) as process:
        while process.poll() is None:
            memory.append(read_resident_mb(process.pid))
            time.sleep(1)
    if process.returncode != 0:
        sys.exit(f"the trial in {name} failed")

    summary = json.loads((output_directory / "summary.json").read_text())
    rate = summary["rounds_completed"] / summary["wall_time_s"]
    retried = summary["rounds_retried"] / ROUNDS
    lead = statistics.median(
        float(row["lead_s"]) for row in read_table(output_directory / "rounds.csv"))
    processing = max(float(row["p999_s"]) for row in read_table(output_directory / "latency.csv")
                     if row["stage"] == "process")
    early, late = memory[len(memory) // 4], memory[-3]
    print(f"| {name} | {rate:.1f} | {retried:.2%} | {summary['rounds_dropped']} | {1e3 * lead:.1f} "
          f"| {1e6 * processing:.0f} | {early:.0f}, {late:.0f} | {summary['accuracy']:.1%} |",
          flush=True)
    return bool(rate >= RATE_TARGET and retried < RETRY_TARGET and late / early < 1 + GROWTH_TARGET)


def measure_trials(runner: BenchmarkRunner) -> bool:
    print_heading("Testbed", "Rounds a second", "Retried", "Dropped", "Median lead, ms",
                  "`process`, us", "MB at a quarter, at the end", "Accuracy")
    return all([
        measure_trial("One process", [str(runner.program), "run"], runner.program,
                      runner.working_directory),
        measure_trial("Six processes", [str(ROOT / "scripts" / "lab.sh")], runner.program,
                      runner.working_directory)])


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_trials)
