"""Measures the error of `airsum aggregate` against the noise limit, and against the model link."""

from collections.abc import Callable

import numpy as np
import numpy.typing as npt

from timing import BenchmarkRunner, run_benchmarks

VALUE_COUNT = 100_000
SEED_COUNT = 20
Rows = npt.NDArray[np.float64]

ROW_GENERATORS: dict[str, Callable[[np.random.Generator], Rows]] = {
    "Gaussian":
    lambda rng: rng.normal(size=(8, VALUE_COUNT)), "Cauchy":
    lambda rng: rng.standard_cauchy(size=(8, VALUE_COUNT)), "One-hot":
    lambda rng: np.where(np.arange(VALUE_COUNT) == rng.integers(VALUE_COUNT, size=(8, 1)), 1., 0),
    "Constant, each its own":
    lambda rng: np.arange(1.0, 9)[:, None] * np.ones(VALUE_COUNT), "Identical":
    lambda rng: np.ones((8, VALUE_COUNT)), "Norms 60 dB apart":
    lambda rng: rng.normal(size=(8, VALUE_COUNT)) * np.logspace(0, -3, 8)[:, None],
    "Gaussian, 32 devices":
    lambda rng: rng.normal(size=(32, VALUE_COUNT)), "Gaussian, 64 devices":
    lambda rng: rng.normal(size=(64, VALUE_COUNT)), }


def measure_error(runner: BenchmarkRunner, rows: Rows, *settings: str) -> tuple[float, float]:
    """The median NMSE and noise limit, in dB."""
    np.save(runner.working_directory / "x.npy", rows)
    runner.measure_aggregate(" ".join(settings))
    summary = runner.read_summary()
    return summary["nmse_db"], summary["noise_limit_db"]


def measure_without_fading(runner: BenchmarkRunner) -> None:
    print("| Rows | Mapping | Median NMSE, dB | Over the noise limit: median | Worst |"
          "\n|---|---|---|---|---|")
    for kind, mapping in [*((kind, "real") for kind in ROW_GENERATORS), ("Gaussian", "iq")]:
        errors, limits = np.transpose([
            measure_error(runner, scale * ROW_GENERATORS[kind](np.random.default_rng(seed)),
                          f"seed={seed}", f"phy.mapping={mapping}", "channel.snr_db=20",
                          "channel.fading=none")
            for seed, scale in enumerate(np.logspace(-12, 12, SEED_COUNT))])
        print(f"| {kind} | `{mapping}` | {np.median(errors):.1f} "
              f"| {np.median(errors - limits):.1f} | {max(errors - limits):.1f} |", flush=True)


def measure_with_fading(runner: BenchmarkRunner) -> None:
    print("\n| SNR, dB | `model` | `loopback`, flat | `loopback`, 50 ns |\n|---|---|---|---|")
    rows = np.random.default_rng(0).normal(size=(8, 4000))
    for snr_db in (0, 10, 20):
        errors = [measure_error(runner, rows, f"channel.snr_db={snr_db}", "trials=400", key)[0]
                  for key in ("link=model", "channel.delay_spread_ns=0", "link=loopback")]
        print(f"| {snr_db} | " + " | ".join(f"{error:.1f}" for error in errors) + " |", flush=True)


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_without_fading, measure_with_fading)
