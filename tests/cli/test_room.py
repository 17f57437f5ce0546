"""Interference, channel traces and distances, as set by a user."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

MODEL = {"link": "model", "devices": 3, "rounds": 9, "channel__snr_db": 20,
         "record__devices": True}
# The path gain that gives 20 dB at the default power and noise.
NOMINAL_GAIN = 10 ** (-114 / 20)

RECEIVE_SCRIPT = """
import sys, numpy, uhd
usrp = uhd.usrp.MultiUSRP(f"type=virtual,air={sys.argv[1]},node=1")
numpy.save("received.npy", usrp.recv_num_samps(100_000, 2.45e9, 5e5, [0], 60)[0])
"""


def read_gains(run):
    return run.read_column("gain", "devices.csv").reshape(-1, 3) / NOMINAL_GAIN


def write_recording(directory, samples, **fields):
    fields = {"datatype": "cf32_le", "sample_rate": 1e6, **fields}
    metadata = {f"core:{key}": value for key, value in fields.items() if value is not None}
    (directory / "tone.sigmf-meta").write_text(json.dumps({"global": metadata}))
    np.asarray(samples, np.complex64).tofile(directory / "tone.sigmf-data")
    return {"interference__kind": "recording", "interference__file": "tone.sigmf-meta"}


@pytest.mark.parametrize("dtype, order", [("<c8", "C"), (">c16", "F")])
def test_model_plays_one_row_a_round_and_reverses(airsum, tmp_path, rng, dtype, order):
    trace = rng.normal(size=(4, 5, 2, 3)) + 1j * rng.normal(size=(4, 5, 2, 3))
    (tmp_path / "room").mkdir()
    np.save(tmp_path / "room" / "trace.npy", trace.astype(dtype, order=order))
    (tmp_path / "room" / "room.toml").write_text('[channel]\ntrace = "trace.npy"\n')
    run = airsum("run", "room/room.toml", channel__trace_interval_ms=2, power__payload_ms=2,
                 **MODEL)
    expected = abs(trace[[0, 1, 2, 3, 2, 1, 0, 1, 2], :3, 0].sum(-1))
    assert read_gains(run) == pytest.approx(expected, rel=1e-4)
    assert "ineffective_setting" not in run.warnings
    (tmp_path / "room" / "trace.npy").unlink()
    airsum.run_command("report", run.directory)


@pytest.mark.parametrize("link", ["model", "loopback", "uhd"])
def test_trace_and_distances_set_each_gain(airsum, tmp_path, uhd_settings, link):
    np.save(tmp_path / "trace.npy", np.array([2, 1j, -0.5]).reshape(1, 3, 1, 1))
    settings = {**(uhd_settings if link == "uhd" else {}), **MODEL, "link": link}
    run = airsum("run", channel__trace="trace.npy", channel__distances_m=[6, 4, 2],
                 channel__path_loss_exponent=2, **settings)
    assert np.nanmedian(read_gains(run), 0) == pytest.approx([2 / 3, 1 / 2, 1 / 2], rel=0.06)


def test_derived_snr_is_that_of_the_nearest_device(airsum):
    run = airsum("run", link="model", devices=3, rounds=2, record__devices=True,
                 channel__fading="none", channel__distances_m=[40, 10, 20])
    gains_db = 20 * np.log10(run.read_column("gain", "devices.csv")[:3])
    assert gains_db == pytest.approx(-61 - 37 * np.log10([40, 10, 20]), abs=1e-3)
    assert "ineffective_setting" not in airsum("run", run.directory / "config.toml").warnings


@pytest.mark.parametrize("kind", ["wifi", "recording"])
def test_another_process_receives_the_interference(airsum, tmp_path, unshare, kind):
    pytest.importorskip("uhd")
    if os.environ.get("AIRSUM_SANITIZE"):
        pytest.skip("Python cannot load a sanitized module")
    settings = write_recording(tmp_path, np.exp(0.2j * np.pi * np.arange(1000)))
    airsum.start("air", devices=1, phy__sample_rate=5e5, interference__duty_cycle=0.5,
                 emulator__slow_motion=4, **{**settings, "interference__kind": kind}
                 ).wait_for_text("is running")
    (tmp_path / "tone.sigmf-data").unlink()
    modules = Path(airsum.program).parent / "uhd-modules"
    subprocess.run([*unshare("-n"), sys.executable, "-c", RECEIVE_SCRIPT, airsum.air_name],
                   cwd=tmp_path, env={**os.environ, "UHD_MODULE_PATH": str(modules)}, check=True)
    samples = np.load(tmp_path / "received.npy")
    # The noise is at -52 dBFS.
    expected_dbfs = -52 + 30 + (-3 if kind == "wifi" else 0)
    assert 10 * np.log10(np.mean(abs(samples) ** 2)) == pytest.approx(expected_dbfs, abs=0.3)
    if kind == "recording":
        step_rad = np.angle(np.vdot(samples[:-1], samples[1:]))
        assert step_rad / (2 * np.pi) * 5e5 == pytest.approx(1e5, abs=6e3)


def test_interference_and_doppler_do_not_depend_on_the_thread_count(airsum):
    settings = {"devices": 3, "rounds": 10, "channel__snr_db": 30, "channel__doppler_hz": 2,
                "channel__profile": "tdl-d", "clock__source": "free",
                "interference__kind": "wifi", "interference__inr_db": 0}
    first, second = (airsum("run", threads=count, **settings) for count in (1, 4))
    assert first.read_table() == second.read_table()


def assert_input_error(airsum, expected, **settings):
    run = airsum("run", devices=3, rounds=1, exit_code=2, **settings)
    assert expected in run.stderr and not run.directory.exists()


@pytest.mark.parametrize("trace, delays_ns, expected", [
    (np.ones((2, 3, 1, 1)), [], "must be complex64 or complex128"),
    (np.ones((2, 3, 1), complex), [], "shape (2, 3, 1), but must have four"),
    (np.ones((0, 3, 1, 1), complex), [], "non-empty axes"),
    (np.ones((2, 2, 1, 1), complex), [], "at least devices = 3"),
    (np.ones((2, 3, 1, 2), complex), [], "has 0 delays: expected 2"),
    (np.ones((2, 3, 1, 1), complex), [0, 5], "has 2 delays: expected 1"),
    (np.ones((1, 3, 1, 257), complex), [], "limit is 256 paths"),
    (np.ones((1, 3, 1, 1), complex), [1e5], "is 96000"),
    (np.array([1j, 1, 1, 1, np.nan, 1]).reshape(2, 3, 1, 1), [], "at [1, 1, 0, 0]"),
    (np.array([1j, np.inf, 1]).reshape(1, 3, 1, 1), [], "inf"),
])
def test_invalid_trace_is_an_input_error(airsum, tmp_path, trace, delays_ns, expected):
    np.save(tmp_path / "trace.npy", trace)
    assert_input_error(airsum, expected, channel__trace="trace.npy",
                       channel__trace_delays_ns=delays_ns)


@pytest.mark.parametrize("row_count, expected", [(2, "truncated"), (2**62, "limit of 33554432")])
def test_trace_size_is_checked_before_reading(airsum, tmp_path, row_count, expected):
    with open(tmp_path / "trace.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<c8", "fortran_order": False, "shape": (row_count, 4, 1, 1)})
    assert_input_error(airsum, expected, channel__trace="trace.npy")


@pytest.mark.parametrize("samples, fields, expected", [
    ([1] * 9, {"datatype": "rf32_le"}, 'core:datatype is "rf32_le"'),
    ([1] * 9, {"datatype": "cf64_le"}, "truncated"),
    ([1] * 9, {"sample_rate": None}, "no 'core:sample_rate'"),
    ([1] * 9, {"sample_rate": 0}, "core:sample_rate is 0"),
    ([1] * 9, {"sample_rate": 1}, "90000000 samples"),
    ([1] * 9, {"sample_rate": 1e9}, "0 samples"),
    ([1] * 9, {"num_channels": 2}, "core:num_channels is 2"),
    ([1, 1, np.nan], {}, "sample 2 is NaN"),
    ([0] * 9, {}, "samples are zero"),
    ([], {}, "empty"),
])
def test_invalid_recording_is_an_input_error(airsum, tmp_path, samples, fields, expected):
    assert_input_error(airsum, expected, **write_recording(tmp_path, samples, **fields))


def test_recording_size_is_checked_before_reading(airsum, tmp_path):
    settings = write_recording(tmp_path, [1])
    os.truncate(tmp_path / "tone.sigmf-data", 8 * (2**25 + 1))
    assert_input_error(airsum, "the limit is 33554432", **settings)


@pytest.mark.parametrize("settings, expected", [
    ({"interference__kind": "recording"}, "requires interference.file"),
    ({"interference__kind": "recording", "interference__file": "a.bin"}, "a .sigmf-meta file"),
    ({"interference__kind": "recording", "interference__file": "a.sigmf-meta"}, "No such file"),
    ({"channel__trace": "missing.npy"}, "No such file"),
    ({"channel__distances_m": [1, 2]}, "has 2 distances, but devices is 3"),
    ({"channel__profile": "tdl-e", "channel__delay_spread_ns": 5000}, "46.5 samples"),
])
def test_invalid_settings_are_input_errors(airsum, settings, expected):
    assert_input_error(airsum, expected, **settings)


@pytest.mark.parametrize("key, value, settings", [
    ("interference.inr_db", 10, {}),
    ("interference.kind", "wifi", {"link": "model"}),
    ("interference.file", "missing", {"interference__kind": "wifi", "interference__inr_db": -20}),
    ("channel.trace_interval_ms", 5, {}),
    ("channel.doppler_hz", 1, {"channel__trace": "trace.npy"}),
    ("channel.profile", "tdl-a", {"link": "model"}),
    ("channel.farthest_m", 60, {"channel__distances_m": [50, 50]}),
    ("clock.warmup_ppm", 1, {}),
    ("clock.wander_deg", 1, {"clock__source": "free"}),
])
def test_ineffective_setting_warns(airsum, tmp_path, key, value, settings):
    np.save(tmp_path / "trace.npy", np.ones((1, 2, 1, 1), complex))
    run = airsum("run", devices=2, rounds=1, **{key: value}, **settings)
    assert f"no effect from {key}:" in run.warnings["ineffective_setting"]
