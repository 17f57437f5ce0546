"""Measures the error with free clocks and reciprocity, and against Doppler and phase noise."""

from contextlib import suppress

import numpy as np

from timing import BenchmarkRunner, CommandError, run_benchmarks

FREE_CLOCKS = "clock.source=free"
MAPPINGS = ("real", "iq")
AWGN_SETTINGS = "channel.snr_db=20 channel.fading=none "


def write_input(runner: BenchmarkRunner, values: int) -> None:
    np.save(runner.working_directory / "x.npy",
            np.random.default_rng(0).standard_normal((8, values), np.float32))


def measure_nmse_db(runner: BenchmarkRunner, seed: int, *settings: str) -> float:
    text = f"{AWGN_SETTINGS} seed={seed} {' '.join(settings)}"
    if "csi.source=reciprocity" in settings:
        runner.measure_run("calibrate", "--output=bench.json", settings=text)
        text += " csi.calibration=bench.json"
    runner.measure_aggregate(text)
    return float(runner.read_summary()["nmse_db"])


def measure_cell(runner: BenchmarkRunner, *settings: str) -> str:
    """The median NMSE of 40 trials, and the fraction that was dropped."""
    with suppress(CommandError):
        runner.measure_aggregate(f"{AWGN_SETTINGS} trials=40 {' '.join(settings)}")
    summary = runner.read_summary()
    dropped_fraction = summary["trials_failed"] / 40
    if dropped_fraction > 0.75:
        return "dropped"
    return f"{summary['nmse_db']:.0f}" + (f" ({dropped_fraction:.0%})"
                                          if dropped_fraction > 0 else "")


def measure_without_cables(runner: BenchmarkRunner) -> None:
    cases = {
        "Free clocks, `real`": (FREE_CLOCKS, ), "Free clocks, `iq`":
        (FREE_CLOCKS, "phy.mapping=iq"), "Free clocks at 20 ppm, `real`":
        (FREE_CLOCKS, "clock.ppm=20"), "Free clocks, `downlink = \"air\"`, `real`":
        (FREE_CLOCKS, "downlink=air"), "Calibrated `reciprocity`, `real`":
        ("csi.source=reciprocity", )}
    cells: dict[str, list[str]] = {name: [] for name in cases}
    for values, seeds in ((100_000, 20), (5_000_000, 5)):
        write_input(runner, values)
        for name, settings in cases.items():
            errors = [measure_nmse_db(runner, seed, *settings) for seed in range(seeds)]
            cells[name].append(f"{np.median(errors):.1f}, {max(errors):.1f}")
    print("| Testbed | 100,000 values | 5 million values |\n|---|---|---|")
    for name, row in cells.items():
        print(f"| {name} | {' | '.join(row)} |", flush=True)


def measure_phase_dynamics(runner: BenchmarkRunner) -> None:
    write_input(runner, 30_000)
    leads = (1, 3, 10)
    # A direct path keeps the fades shallow, so that the table shows the motion and not the fading.
    rician = ("channel.fading=rician", "channel.delay_spread_ns=0")
    rows: dict[str, tuple[str, ...]] = {
        f"Shared, {hz} Hz of Doppler": (*rician, f"channel.doppler_hz={hz}")
        for hz in (0, 0.2, 1, 5)}
    for deviation in ("1e-10", "1e-9", "3e-9", "1e-8"):
        rows[f"Free, Allan deviation {deviation}"] = (
            *rician, FREE_CLOCKS, f"clock.allan_deviation={deviation}")
    rows["Free, 1e-9, and 1 Hz of Doppler"] = (*rician, FREE_CLOCKS, "channel.doppler_hz=1")
    headings = [f"`{mapping}`, {ms} ms" for mapping in MAPPINGS for ms in leads]
    print(f"\n| Testbed | {' | '.join(headings)} |\n" + "|---" * (1 + len(headings)) + "|")
    for name, settings in rows.items():
        cells = [measure_cell(runner, *settings, f"phy.mapping={mapping}", f"radio.lead_ms={ms}")
                 for mapping in MAPPINGS for ms in leads]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_without_cables, measure_phase_dynamics)
