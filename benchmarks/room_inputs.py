"""Channel traces and interference recordings for room.py. No code is shared with the emulator."""

import json
from pathlib import Path

import numpy as np
import numpy.typing as npt

Samples = npt.NDArray[np.complex64]

TRACE_INTERVAL_MS = 2
TRACE_ROW_COUNT = 4096
# The RMS delay spread is 53 ns.
TRACE_DELAYS_NS = (0, 30, 70, 130, 220)
TRACE_PATH_POWERS = (0.42, 0.28, 0.17, 0.09, 0.04)

POWER_WINDOW_S = 4e-6
BURST_THRESHOLD_DB = 10
MAX_DUTY_CYCLE = 0.05


def generate_trace(seed: int, device_count: int, doppler_hz: float) -> Samples:
    """Returns Rayleigh path gains of unit total power, as [time, device, antenna, path].

    Gaussian noise is filtered to the bell-shaped Doppler spectrum of IEEE 802.11n's indoor models,
    1 / (1 + 9 (f / doppler_hz)^2), truncated at doppler_hz.
    """
    rng = np.random.default_rng(seed)
    # The FFT is longer than the trace, so that the trace is not periodic.
    fft_size = 4 * TRACE_ROW_COUNT
    frequencies = np.fft.fftfreq(fft_size, 1e-3 * TRACE_INTERVAL_MS) / doppler_hz
    density = (abs(frequencies) <= 1) / (1 + 9 * frequencies**2)
    shape = (device_count, 1, len(TRACE_PATH_POWERS), fft_size)
    noise = rng.standard_normal(shape) + 1j * rng.standard_normal(shape)
    gains = np.fft.fft(noise * np.sqrt(density / density.sum() / 2))[..., :TRACE_ROW_COUNT]
    return np.ascontiguousarray(np.moveaxis(gains, -1, 0) * np.sqrt(TRACE_PATH_POWERS),
                                np.complex64)


def extract_bursts(samples: Samples, sample_rate: float) -> list[tuple[int, Samples]]:
    """Returns the start index and samples of each run BURST_THRESHOLD_DB above the noise floor."""
    window_length = round(POWER_WINDOW_S * sample_rate)
    window = np.ones(window_length)
    power = np.convolve(abs(samples)**2, window, "same")
    is_above_threshold = power > np.percentile(power, 5) * 10**(BURST_THRESHOLD_DB / 10)
    # Dilation keeps the ramps, and bridges short dips within a burst.
    is_burst = np.convolve(is_above_threshold, window, "same") > 0
    edges = np.flatnonzero(np.diff(is_burst, prepend=False, append=False))
    return [(start, samples[start:end]) for start, end in edges.reshape(-1, 2)]


def write_gated_recording(source_path: Path, output_path: Path) -> float:
    """Copies a SigMF recording with its idle samples zeroed, and returns the source's duty cycle.

    Above MAX_DUTY_CYCLE, silence of random length is inserted between the bursts.
    """
    metadata = json.loads(source_path.read_text())["global"]
    component_types = {"ci8": "i1", "ci16_le": "<i2", "cf32_le": "<f4"}
    if metadata["core:datatype"] not in component_types:
        raise ValueError(f"{source_path}: core:datatype is {metadata['core:datatype']}, "
                         f"but must be one of {', '.join(component_types)}")
    components = np.fromfile(source_path.with_suffix(".sigmf-data"),
                             component_types[metadata["core:datatype"]])
    samples = components.astype(np.float32).view(np.complex64)
    bursts = extract_bursts(samples, metadata["core:sample_rate"])
    burst_sample_count = sum(len(burst) for _, burst in bursts)
    silence_length = max(0, round(burst_sample_count / MAX_DUTY_CYCLE) - len(samples))
    offsets = np.sort(np.random.default_rng(0).integers(silence_length + 1, size=len(bursts)))
    gated = np.zeros(len(samples) + silence_length, np.complex64)
    for offset, (start, burst) in zip(offsets, bursts):
        gated[start + offset:][:len(burst)] = burst
    gated.tofile(output_path.with_suffix(".sigmf-data"))
    output_path.write_text(json.dumps({
        "global": {"core:datatype": "cf32_le", "core:version": "1.2.0",
                   "core:sample_rate": metadata["core:sample_rate"]},
        "captures": [{"core:sample_start": 0}], "annotations": []}))
    return burst_sample_count / len(samples)
