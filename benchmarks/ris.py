"""Times the RIS's search against NumPy and a slot's decision, and measures what a RIS gains."""

import time

import numpy as np

from timing import EXAMPLES, BenchmarkRunner, run_benchmarks


def time_numpy_search(elements: int, devices: int) -> float:
    rng = np.random.default_rng(0)
    parts = rng.normal(size=(2, 1 + elements, devices)).astype("f4")
    paths = parts[0] + 1j * parts[1]
    states = np.array([0, 0.03, -0.03], "f4")[:, None]
    times = []
    for _ in range(9):
        start = time.perf_counter()
        sums = paths[0]
        for changes in paths[1:, None, :] * states:
            candidates = sums + changes
            sums = candidates[(1 / (candidates.real**2 + candidates.imag**2)).sum(axis=1).argmin()]
        times.append(time.perf_counter() - start)
    return float(np.median(times))


def measure_speed(runner: BenchmarkRunner) -> bool:
    times = {(name, int(elements), int(devices)): float(seconds)
             for name, elements, devices, seconds in runner.run_compiled("control")}
    print("| Work | Elements | Devices | us | Times as fast as NumPy |\n|---|---|---|---|---|")
    for (name, elements, devices), seconds in times.items():
        ratio = f"{time_numpy_search(elements, devices) / seconds:.0f}" if elements else ""
        print(f"| {name} | {elements or ''} | {devices} | {1e6 * seconds:.0f} | {ratio} |")
    small = times["search", 256, 10]
    return max(small, times["exact", 0, 9]) < 1e-3 and times["search", 4096, 10] < 24 * small


def measure_gain(runner: BenchmarkRunner) -> bool:
    def measure_case(settings: str) -> tuple[float, float]:
        runner.measure_run("run", EXAMPLES / "ris.toml", settings=settings)
        summary = runner.read_summary()
        return summary["nmse_db"], summary["air_time_s"] / summary["rounds_completed"]

    print("\n| Settings | NMSE, dB | Without a RIS | Air time of a round, s |\n|---|---|---|---|")
    virtual = "link=uhd phy.sample_rate=2e6 emulator.slow_motion=4 channel.doppler_hz=0.02"
    gains_db = []
    for link, surface in (("", ""), ("link=model", ""), ("", "ris.objective=max-min"),
                          ("", "ris.objective=weighted-sum"), ("", "ris.group=8"),
                          ("", "ris.port=emulated"), ("ris.fallback=true", ""),
                          ("channel.delay_spread_ns=50", ""), (virtual, "ris.port=emulated"),
                          (virtual + " ris.fallback=true", "")):
        (error,
         seconds), (error_without_ris,
                    _) = measure_case(f"{link} {surface}"), measure_case(f"{link} ris.elements=0")
        gains_db.append(error_without_ris - error)
        print(f"| {link} {surface} | {error:.1f} | {error_without_ris:.1f} | {seconds:.2g} |",
              flush=True)
    return gains_db[0] >= 10


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_speed, measure_gain)
