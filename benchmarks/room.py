"""Measures `airsum aggregate` under Doppler, interference and multipath, and on a static channel.

Each figure is the median over the seeds of one round from a cold start. Unless a row says
otherwise, the SNR is 20 dB, the fading is Rayleigh and every default impairment is on.
"""

import argparse
import csv
import math
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from statistics import median

import numpy as np

import room_inputs
from timing import EXAMPLES, BenchmarkRunner, CommandError, print_heading, print_row

SEED_COUNT = 20
# For the cases in which one round takes many seconds.
REDUCED_SEED_COUNT = 3
MAX_DROPPED_FRACTION = 0.01
# The default numerology: a symbol of 256 + 32 samples has 200 subcarriers.
SAMPLES_PER_SUBCARRIER = 288 / 200


@dataclass(frozen=True)
class Case:
    device_count: int = 8
    value_count: int = 108_682
    sample_rate: float = 10e6
    lead_ms: float = 1
    doppler_hz: float = 0
    mapping: str = "real"
    extra_settings: str = ""
    uses_trace: bool = False
    uses_calibration: bool = False
    seed_count: int = SEED_COUNT

    def describe(self) -> str:
        return (f"{self.device_count} x {self.value_count:,}, {self.sample_rate / 1e6:g} MS/s, "
                f"{self.lead_ms:g} ms, {self.doppler_hz:g} Hz, `{self.mapping}`")

    def describe_with_settings(self) -> str:
        return self.describe() + (f", `{self.extra_settings}`" if self.extra_settings else "")

    def format_settings(self, seed: int) -> str:
        fading = f"channel.doppler_hz={self.doppler_hz}"
        if self.uses_trace:
            delays = ",".join(map(str, room_inputs.TRACE_DELAYS_NS))
            fading = (f"channel.trace=trace.npy channel.trace_delays_ns=[{delays}] "
                      f"channel.trace_interval_ms={room_inputs.TRACE_INTERVAL_MS}")
        return (f"seed={seed} threads=1 channel.snr_db=20 phy.sample_rate={self.sample_rate} "
                f"radio.lead_ms={self.lead_ms} phy.mapping={self.mapping} {fading} "
                f"{self.extra_settings}")

    def compute_data_time_s(self) -> float:
        subcarrier_count = self.value_count / (2 if self.mapping == "iq" else 1)
        return subcarrier_count * SAMPLES_PER_SUBCARRIER / self.sample_rate


@dataclass(frozen=True)
class Interferer:
    label: str
    settings: str
    seed_count: int = SEED_COUNT


@dataclass
class CaseResult:
    """The rows of rounds.csv over all seeds, and the calibrations' forecasts."""

    rounds: list[dict[str, str]] = field(default_factory=list)
    forecasts_db: list[float] = field(default_factory=list)

    def get_applied_rounds(self) -> list[dict[str, str]]:
        return [row for row in self.rounds if row["status"] == "applied"]

    def compute_median(self, column: str) -> float:
        return median([float(row[column]) for row in self.get_applied_rounds()] or [math.nan])

    def compute_dropped_fraction(self) -> float:
        return 1 - len(self.get_applied_rounds()) / len(self.rounds)

    def count_accurate_estimates(self) -> int:
        return sum(abs(float(row["estimated_nmse_db"] or "nan") - float(row["nmse_db"])) <= 3
                   for row in self.get_applied_rounds())


FREE_CLOCKS = "clock.source=free"
SLOW_CASE = Case(sample_rate=2e6, lead_ms=3, doppler_hz=5)
FAST_CASE = Case(doppler_hz=20)
# Each case has its maximum NMSE in dB, and its maximum air time over that of the data symbols.
DOPPLER_TARGETS = {
    replace(SLOW_CASE, doppler_hz=1): (-16, 2.5),
    SLOW_CASE: (-16, 2.5),
    replace(SLOW_CASE, doppler_hz=20): (-12, 4.5),
    FAST_CASE: (-16, 4),
    Case(doppler_hz=5, extra_settings=FREE_CLOCKS): (-15, 4),
    Case(device_count=4, value_count=11_173_962, doppler_hz=1, seed_count=REDUCED_SEED_COUNT):
    (-16, 1.7)}
STATIC_VARIANTS = (
    Case(), Case(mapping="iq"), Case(extra_settings=FREE_CLOCKS),
    Case(extra_settings="csi.source=reciprocity"), Case(extra_settings="downlink=air"),
    Case(extra_settings="channel.snr_db=0"))


def measure_case(runner: BenchmarkRunner, case: Case) -> CaseResult:
    directory = runner.working_directory
    np.save(directory / "x.npy", np.random.default_rng(0).standard_normal(
        (case.device_count, case.value_count), np.float32))
    result = CaseResult()
    for seed in range(1, case.seed_count + 1):
        settings = case.format_settings(seed)
        if case.uses_trace:
            np.save(directory / "trace.npy",
                    room_inputs.generate_trace(seed, case.device_count, case.doppler_hz))
        if case.uses_calibration:
            runner.measure_run("calibrate", "--output=bench.json",
                               settings=f"{settings} devices={case.device_count}")
            result.forecasts_db.append(runner.read_summary()["nmse_db"])
            settings += " csi.calibration=bench.json"
        try:
            runner.measure_aggregate(settings)
        except CommandError as error:
            if "the round was dropped" not in str(error):
                raise
        with open(directory / "run" / "rounds.csv", newline="") as file:
            result.rounds += csv.DictReader(file)
    return result


@dataclass
class RoomBenchmark:
    runner: BenchmarkRunner
    baseline_runner: BenchmarkRunner | None
    recording_directory: Path | None
    results: dict[Case, CaseResult] = field(default_factory=dict)
    miss_count: int = 0

    def measure_once(self, case: Case) -> CaseResult:
        if case not in self.results:
            self.results[case] = measure_case(self.runner, case)
        return self.results[case]

    def check_range(self, value: float, format_spec: str, *, minimum: float = -math.inf,
                    maximum: float = math.inf) -> str:
        """Formats `value` with its target, and counts a miss if it is out of range or NaN."""
        meets_target = minimum <= value <= maximum
        self.miss_count += not meets_target
        target = maximum if math.isfinite(maximum) else minimum
        return f"{value:{format_spec}} ({target:{format_spec}}){'' if meets_target else ' MISSED'}"

    def check_dropped(self, result: CaseResult) -> str:
        return self.check_range(result.compute_dropped_fraction(), ".0%",
                                maximum=MAX_DROPPED_FRACTION)

    def print_doppler_table(self, title: str, uses_trace: bool) -> None:
        print_heading(title, "NMSE, dB", "Air time over the data's", "Dropped")
        for case, (max_nmse_db, max_air_ratio) in DOPPLER_TARGETS.items():
            result = self.measure_once(replace(case, uses_trace=uses_trace))
            air_ratio = result.compute_median("air_time_s") / case.compute_data_time_s()
            print_row(case.describe_with_settings(),
                      self.check_range(result.compute_median("nmse_db"), ".1f",
                                       maximum=max_nmse_db + (2 if uses_trace else 0)),
                      self.check_range(air_ratio, ".2f", maximum=max_air_ratio),
                      self.check_dropped(result))

    def measure_doppler(self) -> None:
        self.print_doppler_table("Emulated fading", uses_trace=False)

    def measure_trace(self) -> None:
        self.print_doppler_table("Independent trace", uses_trace=True)

    def prepare_interferers(self) -> list[Interferer]:
        """Lists the interferers, and writes the recordings' files to the working directory."""
        interferers = [Interferer("Wi-Fi", "interference.kind=wifi"),
                       Interferer("Bluetooth", "interference.kind=bluetooth")]
        if self.recording_directory is None:
            return interferers
        directory = self.runner.working_directory
        recording_settings = "interference.kind=recording interference.file={}.sigmf-meta"
        for index, path in enumerate(sorted(self.recording_directory.glob("*.sigmf-meta"))):
            # Symbolic links keep spaces in the path out of the space-separated settings.
            for suffix in (".sigmf-meta", ".sigmf-data"):
                (directory / f"raw{index}{suffix}").symlink_to(path.with_suffix(suffix).resolve())
            duty_cycle = room_inputs.write_gated_recording(
                path, directory / f"gated{index}.sigmf-meta")
            gated_duty_cycle = min(duty_cycle, room_inputs.MAX_DUTY_CYCLE)
            # A nearly continuous interferer causes many retransmissions before a round is dropped.
            seed_count = REDUCED_SEED_COUNT if duty_cycle > 0.5 else SEED_COUNT
            interferers += [
                Interferer(f"{path.stem}, gated, {gated_duty_cycle:.1%} duty",
                           recording_settings.format(f"gated{index}")),
                Interferer(f"{path.stem}, as recorded, {duty_cycle:.1%} duty, {seed_count} seeds",
                           recording_settings.format(f"raw{index}"), seed_count)]
        return interferers

    def measure_interference(self) -> None:
        print_heading("Interferer at 30 dB", "Case", "NMSE increase, dB", "Air time ratio",
                      "Dropped")
        cases = [replace(case, mapping=mapping)
                 for case in (SLOW_CASE, FAST_CASE) for mapping in ("real", "iq")]
        for interferer in self.prepare_interferers():
            for case in (replace(case, seed_count=interferer.seed_count) for case in cases):
                reference = self.measure_once(case)
                result = self.measure_once(replace(case, extra_settings=interferer.settings))
                increase_db = result.compute_median("nmse_db") - reference.compute_median("nmse_db")
                air_ratio = (result.compute_median("air_time_s")
                             / reference.compute_median("air_time_s"))
                print_row(interferer.label, case.describe(),
                          self.check_range(increase_db, "+.1f", maximum=2),
                          self.check_range(air_ratio, ".2f", maximum=1.5),
                          self.check_dropped(result))

    def measure_oscillators(self) -> None:
        print_heading("Free clocks at 10 ppm, Allan deviation 4e-9", "NMSE, dB",
                      "Air time over the data's", "Dropped")
        settings = f"{FREE_CLOCKS} clock.ppm=10 clock.allan_deviation=4e-9"
        for case in Case(lead_ms=3), Case(lead_ms=3, mapping="iq"), SLOW_CASE:
            result = self.measure_once(replace(case, extra_settings=settings))
            print_row(case.describe(), f"{result.compute_median('nmse_db'):.1f}",
                      f"{result.compute_median('air_time_s') / case.compute_data_time_s():.2f}",
                      self.check_dropped(result))

    def measure_delay_spread(self) -> None:
        print_heading("Delay spread, at 40 dB", "NMSE, dB", "Calibrated", "Forecast", "Difference",
                      "Dropped")
        for spread_ns, sample_rate in (1000, 10e6), (50, 200e6):
            case = Case(sample_rate=sample_rate,
                        extra_settings=f"channel.snr_db=40 channel.delay_spread_ns={spread_ns}")
            uncalibrated = self.measure_once(case)
            calibrated = self.measure_once(replace(case, uses_calibration=True))
            nmse_db = calibrated.compute_median("nmse_db")
            forecast_db = median(calibrated.forecasts_db)
            print_row(f"{spread_ns:,} ns at {sample_rate / 1e6:g} MS/s",
                      self.check_range(uncalibrated.compute_median("nmse_db"), ".1f", maximum=-28),
                      self.check_range(nmse_db, ".1f", maximum=-28), f"{forecast_db:.1f}",
                      self.check_range(abs(nmse_db - forecast_db), ".1f", maximum=3),
                      self.check_dropped(CaseResult(uncalibrated.rounds + calibrated.rounds)))
        self.check_excess_delay_spread()

    def check_excess_delay_spread(self) -> None:
        case = Case(extra_settings="channel.snr_db=40 channel.delay_spread_ns=10000")
        named_count = 0
        for seed in range(1, case.seed_count + 1):
            with suppress(CommandError):
                self.runner.measure_aggregate(case.format_settings(seed))
            named_count += "delay spread" in (self.runner.read_summary()["reason"] or "")
        print("\nAt 10,000 ns and 10 MS/s, the error message names the delay spread in",
              self.check_range(named_count / case.seed_count, ".0%", minimum=1), "of the seeds.")

    def measure_static_error(self) -> None:
        print_heading("Static channel", "NMSE, dB", "Dropped", "Baseline", "Increase",
                      "Air time over the baseline's")
        for value_count in 7850, 100_000:
            for fading in "none", "rayleigh":
                for variant in STATIC_VARIANTS:
                    settings = f"channel.fading={fading} {variant.extra_settings}".strip()
                    self.print_static_row(
                        replace(variant, value_count=value_count, extra_settings=settings))

    def print_static_row(self, case: Case) -> None:
        result = self.measure_once(case)
        nmse_db = result.compute_median("nmse_db")
        comparison = ["", "", ""]
        if self.baseline_runner:
            baseline = measure_case(self.baseline_runner, case)
            baseline_db = baseline.compute_median("nmse_db")
            comparison = [
                f"{baseline_db:.2f}, {baseline.compute_dropped_fraction():.0%} dropped",
                self.check_range(nmse_db - baseline_db, "+.2f", maximum=0.3),
                f"{result.compute_median('air_time_s') / baseline.compute_median('air_time_s'):.2f}"
            ]
        print_row(f"{case.device_count} x {case.value_count:,}, `{case.mapping}`, "
                  f"`{case.extra_settings}`", f"{nmse_db:.2f}", self.check_dropped(result),
                  *comparison)

    def measure_static_cost(self) -> None:
        print_heading("Static channel", "Measured")
        for mapping, min_values_per_sample in ("real", 0.6), ("iq", 1.2):
            case = Case(value_count=1_000_000, mapping=mapping)
            sample_count = self.measure_once(case).compute_median("air_time_s") * case.sample_rate
            print_row(f"{case.describe()}: values a sample",
                      self.check_range(case.value_count / sample_count, ".3f",
                                       minimum=min_values_per_sample))
        case = Case(device_count=5, value_count=30_000)
        print_row(f"{case.describe()}: air time, ms",
                  self.check_range(1e3 * self.measure_once(case).compute_median("air_time_s"),
                                   ".1f", maximum=12))
        self.runner.measure_run("run", EXAMPLES / "fashion-mnist.toml", settings="threads=1")
        summary = self.runner.read_summary()
        print_row(f"`fashion-mnist.toml`: signalling energy, {1e3 * summary['signalling_j']:.1f} "
                  f"mJ, over the payload's, {1e3 * summary['energy_j']:.1f} mJ",
                  self.check_range(summary["signalling_j"] / summary["energy_j"], ".3f",
                                   maximum=1 / 3))

    def print_estimate_accuracy(self) -> None:
        """Prints the accuracy of estimated_nmse_db over all cases measured so far."""
        print_heading("`estimated_nmse_db`: cases below 90%, and the total", "Within 3 dB",
                      "Median estimate, dB", "Median NMSE")
        for case, result in self.results.items():
            applied_count = len(result.get_applied_rounds())
            if (accurate_count := result.count_accurate_estimates()) < 0.9 * applied_count:
                print_row(case.describe_with_settings() + (", trace" if case.uses_trace else "")
                          + (", calibrated" if case.uses_calibration else ""),
                          f"{accurate_count} of {applied_count}",
                          f"{result.compute_median('estimated_nmse_db'):.1f}",
                          f"{result.compute_median('nmse_db'):.1f}")
        total = CaseResult([row for result in self.results.values() for row in result.rounds])
        applied_count = len(total.get_applied_rounds())
        print_row(f"All {applied_count:,} applied rounds",
                  self.check_range(total.count_accurate_estimates() / max(applied_count, 1), ".1%",
                                   minimum=0.9), "", "")


SECTIONS: dict[str, Callable[[RoomBenchmark], None]] = {
    "static-error": RoomBenchmark.measure_static_error,
    "static-cost": RoomBenchmark.measure_static_cost,
    "doppler": RoomBenchmark.measure_doppler,
    "trace": RoomBenchmark.measure_trace,
    "oscillators": RoomBenchmark.measure_oscillators,
    "interference": RoomBenchmark.measure_interference,
    "delay-spread": RoomBenchmark.measure_delay_spread}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("sections", nargs="*", default=list(SECTIONS),
                        help=f"any of {', '.join(SECTIONS)}; all by default")
    parser.add_argument("--baseline", type=Path, metavar="PATH",
                        help="another airsum program, with which static-error compares")
    parser.add_argument("--recordings", type=Path, metavar="DIRECTORY",
                        help="SigMF recordings, which interference adds to its interferers")
    arguments = parser.parse_intermixed_args()
    if unknown_sections := set(arguments.sections) - set(SECTIONS):
        parser.error(f"unknown sections: {', '.join(sorted(unknown_sections))}")
    if arguments.recordings and not any(arguments.recordings.glob("*.sigmf-meta")):
        parser.error(f"--recordings: {arguments.recordings} has no .sigmf-meta file")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    print("Targets are in parentheses.")
    with tempfile.TemporaryDirectory() as directory:
        benchmark = RoomBenchmark(
            BenchmarkRunner(arguments.program.resolve(), Path(directory)),
            arguments.baseline and BenchmarkRunner(arguments.baseline.resolve(), Path(directory)),
            arguments.recordings)
        for section in dict.fromkeys(arguments.sections):
            SECTIONS[section](benchmark)
    benchmark.print_estimate_accuracy()
    sys.exit(1 if benchmark.miss_count else 0)


if __name__ == "__main__":
    main()
