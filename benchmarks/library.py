"""Times the Python package against NumPy and the command, and measures a round's air time."""

import time
from collections.abc import Callable
from statistics import median

import numpy as np
from numpy.typing import NDArray

import airsum
from timing import BenchmarkRunner, print_heading, run_benchmarks, print_row

SAMPLE_RATE = 10e6
RNG = np.random.default_rng(0)


def measure_cpu_seconds(function: Callable[[], object], values: int) -> float:
    call_count = max(1, 2_000_000 // (values + 10_000))
    times = []
    for _ in range(9):
        start = time.process_time()
        for _ in range(call_count):
            function()
        times.append((time.process_time() - start) / call_count)
    return median(times)


def aggregate_with_numpy(x: NDArray[np.float32]) -> NDArray[np.float32]:
    """CDA's mean at 20 dB under Rayleigh fading. It checks no value and records no error."""
    devices, values = x.shape
    caps = 100 * values * RNG.exponential(size=devices) / (x[:, None, :] @ x[:, :, None]).ravel()
    mean = RNG.standard_normal(values, np.float32)
    mean *= 1 / (devices * np.sqrt(2 * caps.min()))
    mean += np.full(devices, 1 / devices, np.float32) @ x
    return mean


def measure_model_link(_: BenchmarkRunner) -> bool:
    print_heading("Devices x values on `model`", "airsum, us", "NumPy", "Ratio")
    ratios = {}
    for devices, values in (2, 10), (10, 7850), (64, 100_000), (1000, 7850), (8, 12_000_000):
        x = RNG.standard_normal((devices, values), np.float32)
        link = airsum.Link(settings={"link": "model", "channel.snr_db": 20, "threads": 1})
        airsum_s = measure_cpu_seconds(lambda: link.aggregate(x), x.size)
        peer = measure_cpu_seconds(lambda: aggregate_with_numpy(x), x.size)
        ratios[devices] = peer / airsum_s
        print_row(f"{devices:,} x {values:,}", f"{1e6 * airsum_s:,.0f}", f"{1e6 * peer:,.0f}",
                  f"{peer / airsum_s:.1f}")
    return ratios[10] >= 3


def measure_loopback(runner: BenchmarkRunner) -> bool:
    print_heading("Devices x values on `loopback`", "A new link and a call, CPU ms", "The command",
                  "Share")
    meets_target = True
    for devices, values in (2, 10), (8, 10_000), (64, 300_000), (8, 12_000_000):
        x = RNG.standard_normal((devices, values), np.float32)
        np.save(runner.working_directory / "x.npy", x)
        settings = {"channel.snr_db": 20, "threads": 1}
        airsum_s = measure_cpu_seconds(lambda: airsum.Link(settings=settings).aggregate(x),
                                       100 * x.size)
        command = median(
            runner.measure_aggregate("channel.snr_db=20 threads=1").cpu_s for _ in range(5))
        print_row(f"{devices} x {values:,}", f"{1e3 * airsum_s:.1f}", f"{1e3 * command:.1f}",
                  f"{airsum_s / command:.2f}")
        meets_target = meets_target and airsum_s <= 1.1 * command
    return meets_target


def measure_air_seconds(devices: int, values: int, mapping: str) -> list[float]:
    link = airsum.Link(settings={"channel.snr_db": 20, "phy.mapping": mapping})
    x = RNG.standard_normal((devices, values), np.float32)
    times = []
    for _ in range(50):
        link.aggregate(x)
        times.append(link.last_round["air_time_s"])
    return times


def measure_air_time(_: BenchmarkRunner) -> bool:
    print_heading("Devices x values, mapping", "Mean air time of a round, ms", "Longest",
                  "Values a sample")
    meets_target = True
    for devices, values, mapping, longest_s in ((5, 30_000, "real", 0.012),
                                                (8, 1_000_000, "real", 1e6 / 0.6 / SAMPLE_RATE),
                                                (8, 1_000_000, "iq", 1e6 / 1.2 / SAMPLE_RATE)):
        times = measure_air_seconds(devices, values, mapping)
        mean = sum(times) / len(times)
        print_row(f"{devices} x {values:,}, `{mapping}`", f"{1e3 * mean:.1f}",
                  f"{1e3 * max(times):.1f}", f"{values / mean / SAMPLE_RATE:.2f}")
        meets_target = meets_target and mean < longest_s
    return meets_target


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_model_link, measure_loopback, measure_air_time)
