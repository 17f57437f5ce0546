"""Times a device against GNU Radio's modulator, and the server against liquid-dsp's receiver."""

from statistics import median

import gnuradio_link
from timing import BenchmarkRunner, print_heading, run_benchmarks, print_row

SYMBOL_COUNT = 300_000


def measure_payloads(runner: BenchmarkRunner) -> bool:
    rates = {(name, int(values)): float(rate) for name, values, rate in runner.run_compiled("phy")}
    liquid_rate = rates["liquid", 0]
    gnuradio_rate = SYMBOL_COUNT * gnuradio_link.SYMBOL_LENGTH / median(
        gnuradio_link.measure_cpu_seconds(gnuradio_link.build_modulator(SYMBOL_COUNT))
        for _ in range(5))
    print_heading("Values", "Device, MS/s", f"Over GNU Radio's {gnuradio_rate / 1e6:.0f}",
                  "Server, MS/s", f"Over liquid's {liquid_rate / 1e6:.1f}")
    meets_target = True
    for values in sorted({values for _, values in rates} - {0}):
        device, server = rates["device", values], rates["server", values]
        print_row(f"{values:,}", f"{device / 1e6:.0f}", f"{device / gnuradio_rate:.2f}",
                  f"{server / 1e6:.0f}", f"{server / liquid_rate:.1f}")
        meets_target = meets_target and (values < 1000 or
                                         (device >= gnuradio_rate and server >= 6 * liquid_rate))
    return meets_target


if __name__ == "__main__":
    run_benchmarks(__doc__, measure_payloads)
