"""Runs each command at a usual size and at ten times that, on one thread."""

from collections.abc import Callable

import numpy as np

from timing import (EXAMPLES, BenchmarkRunner, ResourceUsage, print_heading, print_row,
                    run_benchmarks)

MAX_GROWTH_FACTOR = 15


def make_cases(runner: BenchmarkRunner) -> list[tuple[str, int, Callable[[int], ResourceUsage]]]:
    def make_run_case(settings: str, *arguments: str) -> Callable[[int], ResourceUsage]:
        return lambda size: runner.measure_run(*arguments or ["run"], settings="threads=1 " +
                                               settings.format(size))

    def measure_aggregate(size: int) -> ResourceUsage:
        np.save(runner.working_directory / "x.npy", np.ones((8, size), np.float32))
        return runner.measure_aggregate("threads=1")

    def make_follow_up_case(command: str, settings: str) -> Callable[[int], ResourceUsage]:
        def measure(size: int) -> ResourceUsage:
            make_run_case(settings)(size)
            return runner.measure_command(command, "run")
        return measure

    fashion = ("run", str(EXAMPLES / "fashion-mnist.toml"))
    return [("`run`, Fashion-MNIST: rounds", 300, make_run_case("rounds={}", *fashion)),
            ("`run`, Fashion-MNIST: devices", 6, make_run_case("rounds=100 devices={}", *fashion)),
            ("`run` on `model`: devices", 100,
             make_run_case("link=model rounds=1000 task.partition=even devices={}")),
            ("`run` on `model`: rounds", 10_000, make_run_case("link=model rounds={}")),
            ("`run` with a RIS: elements", 64, make_run_case("rounds=10 ris.elements={}")),
            ("`aggregate`, 8 devices: values", 1_000_000, measure_aggregate),
            ("`sweep`: trials", 100, make_run_case("link=model rounds=1000 trials={}", "sweep")),
            ("`report`: rounds", 10_000, make_follow_up_case("report", "link=model rounds={}")),
            ("`replay`: rounds", 100, make_follow_up_case("replay", "record.iq=true rounds={}")),
            ("`calibrate`: devices", 4,
             make_run_case("channel.snr_db=20 devices={}", "calibrate", "--output=bench.json")),
            ("`doctor`: devices", 4, make_run_case("devices={}", "doctor"))]


def measure_growth(runner: BenchmarkRunner) -> bool:
    print_heading("Command: what grows", "Size", "CPU s", "At ten times", "Peak MB", "At ten times")
    meets_target = True
    for name, size, measure in make_cases(runner):
        baseline, large = measure(size), measure(10 * size)
        print_row(name, f"{size:,}", f"{baseline.cpu_s:.2g}", f"{large.cpu_s:.2g}",
                  f"{baseline.peak_bytes / 1e6:.0f}", f"{large.peak_bytes / 1e6:.0f}")
        meets_target = meets_target and max(large.cpu_s / baseline.cpu_s, large.peak_bytes /
                                            baseline.peak_bytes) < MAX_GROWTH_FACTOR
    return meets_target


def measure_start_up(runner: BenchmarkRunner) -> bool:
    times = {
        command:
        min(runner.measure_run(command, settings="rounds=1 threads=1").cpu_s for _ in range(9))
        for command in ("run", "sweep")}
    times |= {command: runner.measure_command(command).cpu_s for command in ("settings", "init")}
    times["keygen"] = runner.measure_command("keygen", "--output=key").cpu_s
    print("\nCPU ms, with one round where there are any:",
          ", ".join(f"`{command}` {1e3 * seconds:.0f}" for command, seconds in times.items()))
    return max(times.values()) < 0.05


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_growth, measure_start_up)
