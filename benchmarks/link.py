"""Times `airsum aggregate` against GNU Radio, and measures its peak memory.

airsum is timed as a whole process, files and signalling included, with every impairment on. Both
sides are credited with the payload's samples alone.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import numpy as np

import gnuradio_link
from timing import BenchmarkRunner, print_heading, run_benchmarks, print_row

ACTIVE_SUBCARRIER_COUNT = 200
SPEED_TARGET = 4.0
THREADS_TARGET = 1.7
MEMORY_TARGET = 2.0
# Devices and values. The targets hold for the last two, where start-up no longer counts.
CASES = [(8, 10), (8, 10_000), (2, 300_000), (64, 300_000), (8, 1_000_000), (8, 12_000_000)]


def measure_concurrent_processes(runner: BenchmarkRunner) -> float:
    """The wall time of two single threads that share nothing but this host."""
    other = BenchmarkRunner(runner.program, runner.working_directory / "other")
    other.working_directory.mkdir(exist_ok=True)
    (other.working_directory / "x.npy").unlink(missing_ok=True)
    (other.working_directory / "x.npy").symlink_to(runner.working_directory / "x.npy")
    with ThreadPoolExecutor(2) as pool:
        usages = pool.map(BenchmarkRunner.measure_aggregate, (runner, other),
                          ["channel.snr_db=20 threads=1"] * 2)
        return max(usage.wall_s for usage in usages)


def measure_case(runner: BenchmarkRunner, devices: int, values: int) -> bool:
    rows = np.random.default_rng(values).standard_normal((devices, values), dtype=np.float32)
    np.save(runner.working_directory / "x.npy", rows)
    symbols = math.ceil(values / ACTIVE_SUBCARRIER_COUNT)
    one_thread, two_threads, peer, process_speed_ups = [], [], [], []
    for _ in range(5):
        one_thread.append(runner.measure_aggregate("channel.snr_db=20 threads=1"))
        two_threads.append(runner.measure_aggregate("channel.snr_db=20 threads=2"))
        process_speed_ups.append(2 * one_thread[-1].wall_s / measure_concurrent_processes(runner))
        peer.append(gnuradio_link.measure_cpu_seconds(gnuradio_link.build_link(devices, symbols)))

    airsum_s = median(usage.cpu_s for usage in one_thread)
    speed_up = median(a.wall_s / b.wall_s for a, b in zip(one_thread, two_threads))
    peak = max(usage.peak_bytes for usage in one_thread + two_threads)
    print_row(f"{devices} x {values:,}", f"{1e3 * airsum_s:.0f}", f"{1e3 * median(peer):.0f}",
              f"{median(peer) / airsum_s:.1f}",
              f"{devices * symbols * gnuradio_link.SYMBOL_LENGTH / 1e6 / airsum_s:.3g}",
              f"{speed_up:.2f}", f"{median(process_speed_ups):.2f}", f"{peak / 1e6:.0f}")
    return values < 1_000_000 or (median(peer) / airsum_s >= SPEED_TARGET
                                  and speed_up >= THREADS_TARGET
                                  and peak / rows.nbytes < MEMORY_TARGET)


def measure_link(runner: BenchmarkRunner) -> bool:
    print_heading("Devices x values", "airsum, CPU ms", "GNU Radio", "Ratio",
                  "Million device-samples a second", "Speed-up on 2 threads", "Of 2 processes",
                  "Peak MB")
    return all([measure_case(runner, devices, values) for devices, values in CASES])


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_link)
