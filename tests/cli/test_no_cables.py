"""Free clocks, reciprocity, the backoff timer and the in-band backhaul."""

import os
import signal

import numpy as np
import pytest

FREE_CLOCKS = {"clock__source": "free"}
IN_BAND = {"clock__source": "free", "downlink": "air"}


def compute_excess_db(run):
    return run.read_column("nmse_db") - run.read_column("noise_limit_db")


@pytest.mark.parametrize("values", [100_000, pytest.param(5_000_000, marks=pytest.mark.heavy)])
def test_the_error_of_long_payloads(airsum, rng, values):
    rows = rng.standard_normal((8, values), np.float32)
    assert compute_excess_db(airsum.aggregate(rows, **FREE_CLOCKS)) < 3
    assert airsum.aggregate(**FREE_CLOCKS, phy__mapping="iq").summary["nmse_db"] < -21
    assert airsum.aggregate(**FREE_CLOCKS, clock__ppm=20).summary["nmse_db"] < -20
    airsum("calibrate", "--output=bench.json", channel__snr_db=20)
    assert compute_excess_db(
        airsum.aggregate(csi__source="reciprocity", csi__calibration="bench.json")) < 3


@pytest.mark.parametrize("settings, message", [
    ({**FREE_CLOCKS, "csi__source": "reciprocity"
      }, "rotates at twice the carrier frequency offset"),
    ({**FREE_CLOCKS, "clock__ppm": 50, "phy__sample_rate": 1e6}, "out of the band"),
    ({**IN_BAND, "backhaul__measure": True}, "backhaul.measure needs downlink")])
def test_incompatible_settings_are_refused_with_the_reason(airsum, settings, message):
    assert message in airsum("run", exit_code=2, **settings).stderr


@pytest.mark.heavy
def test_fashion_mnist_needs_only_radios(airsum):
    run = airsum.run_example("fashion-mnist", **IN_BAND)
    assert run.summary["accuracy"] == pytest.approx(
        airsum.run_example("fashion-mnist", power__scheme="ideal").summary["accuracy"], abs=0.01)
    assert "backhaul" not in run.summary["simulated"]
    assert np.all(run.read_column("model_s") < run.read_column("air_time_s"))


def test_a_device_below_the_snr_floor_is_excluded_from_the_round(airsum, rng):
    run = airsum("run", **IN_BAND, rounds=12, devices=4, channel__snr_db=0,
                 channel__delay_spread_ns=0, optimizer__rate=1e-3)
    assert run.read_column("senders").min() < 4 and run.read_column("senders").max() == 4
    weak = airsum.aggregate(rng.normal(size=(2, 100)), **IN_BAND, channel__snr_db=-14, exit_code=1)
    assert "phy.floor_db" in weak.stderr
    airsum.aggregate(**IN_BAND, channel__snr_db=-10, phy__floor_db=-12)


@pytest.mark.parametrize("link", ["model", "loopback"])
@pytest.mark.parametrize("timer_map", ["staircase", "logarithmic", "proportional"])
def test_the_backoff_grants_the_smallest_metric(airsum, link, timer_map):
    settings = {"link": link, "rounds": 60, "optimizer__rate": 1e-6, "record__devices": True,
                "channel__snr_db": 20, "channel__delay_spread_ns": 0, "task__features": 200,
                "timer__scheme": "backoff", "timer__map": timer_map, "timer__windows": 8}
    run = airsum("run", **settings)
    watts = run.read_column("power", "devices.csv") * run.read_column("gradient_norm",
                                                                      "devices.csv")**2 / 200
    peaks = watts.reshape(60, 8).max(axis=1)
    # The paper's formula takes the channel as flat, and an estimate of it may have a slight tilt.
    assert np.all(peaks < 0.105) and np.median(peaks) > 0.09
    assert run.summary["rounds_completed"] == 60
    assert 0 < np.count_nonzero(run.read_column("collisions")) < 55


@pytest.mark.threads
@pytest.mark.parametrize("settings", [
    FREE_CLOCKS, IN_BAND, {"timer__scheme": "backoff"},
    {"csi__source": "reciprocity", "fault__kind": "phase-jump", "fault__after_bursts": 9}])
def test_through_uhd(airsum, uhd_settings, monkeypatch, settings):
    monkeypatch.setenv("UHD_LOG_CONSOLE_LEVEL", "info")
    # Under the thread sanitizer a device's processing can take longer than the initial lead time.
    slow_motion = 4 if os.environ.get("AIRSUM_SANITIZE") == "thread" else 1
    run = airsum("run", **{**uhd_settings, "rounds": 8, "radio__lead_ms": "auto",
                           "emulator__slow_motion": slow_motion, **settings})
    assert run.summary["rounds_completed"] >= 7 and np.nanmax(compute_excess_db(run)) < 3
    assert "fault__kind" not in settings or "the fault acts on node 1" in run.stderr


def test_processes_with_no_backhaul_join_leave_and_outlive_their_server(airsum, uhd_settings):
    settings = {**uhd_settings, **IN_BAND, "rounds": 100_000, "radio__lead_ms": "auto",
                "backhaul__address": "unusable", "backhaul__timeout_s": 0.5,
                "record__checkpoint_s": 0}
    airsum.start("air", **settings).wait_for_text("is running")
    first, second = (airsum.start("device", f"--id={n}", **settings) for n in (1, 2))
    server = airsum.start("server", **settings).wait_for_rounds(3, senders=2)
    second.wait_for_exit(-9, signal.SIGKILL)
    server.wait_for_rounds(2, senders=1)
    mismatched_device = airsum.start("device", "--id=2", **{**settings, "task__batch": 11})
    assert "other settings" in mismatched_device.wait_for_exit(2).stderr
    second = airsum.start("device", "--id=2", **settings)
    server.wait_for_rounds(2, senders=2).wait_for_exit(-9, signal.SIGKILL)
    server = airsum.start("server", "--resume", directory=server.directory, **settings)
    server.wait_for_text("waiting").wait_for_rounds(3, senders=2).wait_for_exit(1, signal.SIGINT)
    for device in (first.wait_for_exit(), second.wait_for_exit()):
        assert device.read_column("energy_j", "sent.csv").max() > 0


@pytest.mark.heavy
def test_separate_processes_reach_the_error_free_accuracy(airsum):
    example = airsum.root / "examples" / "no-cables.toml"
    run = airsum.start(
        example, program=[airsum.root / "scripts" / "lab.sh"], rounds=20,
        emulator__slow_motion=2).wait_for_exit()  # Five radios nearly fill two busy cores
    assert run.summary["accuracy"] == pytest.approx(
        airsum("run", example, rounds=20, power__scheme="ideal").summary["accuracy"], abs=0.02)


@pytest.mark.heavy
def test_a_device_recovers_from_a_carrier_error_caused_by_a_fade(airsum):
    """In round 41, device 3 has a carrier error of 17 Hz after a fade."""
    run = airsum.run_example("no-cables", link="loopback", seed=4, rounds=46, radio__lead_ms=3,
                             channel__doppler_hz=0.2)
    assert [row["status"] for row in run.read_table()[42:]] == ["applied"] * 4


@pytest.mark.heavy
def test_a_deep_fade_does_not_slow_the_commands_of_later_attempts(airsum):
    run = airsum("run", devices=4, downlink="air", clock__source="free", phy__sample_rate=1e6,
                 channel__snr_db=20, channel__doppler_hz=0.2, radio__lead_ms=6, trials=3, rounds=30,
                 task__features=1000, task__samples=1000, task__batch=10, optimizer__rate=1e-4)
    assert run.summary["rounds_retried"] > 0 and run.summary["rounds_dropped"] == 0
    assert run.read_column("air_time_s").max() < 12
