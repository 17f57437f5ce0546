"""The digital uplink and its controller."""

import signal

import numpy as np
import pytest

DIGITAL_SETTINGS = {
    "uplink": "digital", "link": "model", "task__name": "softmax", "task__partition": "even",
    "task__evaluate_every": 100, "optimizer__name": "adam", "optimizer__rate": 0.001, "devices": 5,
    "channel__snr_db": 20, "adaptive__latency_s": 0.03, "adaptive__slope": 0.01}


def run_digital(airsum, **settings):
    return airsum("run", **{**DIGITAL_SETTINGS, **settings})


@pytest.mark.heavy
@pytest.mark.parametrize("allocation", ["exact", "poster", "equal-rate"])
def test_the_controller_follows_its_targets(airsum, allocation):
    run = run_digital(airsum, rounds=900, adaptive__allocation=allocation, adaptive__accuracy=0.7,
                      adaptive__accuracy_from="450 0.8", adaptive__latency_from="[[450, 0.05]]")
    latency, accuracy = run.read_column("latency_s"), run.read_column("accuracy_estimate")
    assert latency[:449].mean() == pytest.approx(0.03, rel=0.05)
    assert latency[449:].mean() == pytest.approx(0.05, rel=0.05)
    assert 0.69 < accuracy[200:449].mean() < 0.78 < accuracy[700:].mean()
    assert run.summary["power_w"] == pytest.approx(run.read_column("power_w").mean())


def test_a_round_follows_the_rate_latency_and_power_models(airsum):
    run = run_digital(airsum, rounds=1, record__devices=True, adaptive__accuracy_step=10)
    gain, bits, rate, clock, watts = (run.read_column(key, "devices.csv") for key in (
        "gain", "bits", "rate_bps", "cpu_hz", "transmit_w"))
    assert len(gain) > 1
    np.testing.assert_allclose(rate, 2e6 * np.log2(1 + gain**2 * watts / 10**-14.4))
    times = run.read_column("batch") * 1e6 / clock + 7850 * (bits + 0.125) / rate
    np.testing.assert_allclose(times, times[0], rtol=2e-3)
    assert run.read_column("device_power_w")[0] == pytest.approx((watts + 1e-27 * clock**3).sum())
    server_hz = ((run.read_column("power_w") - run.read_column("device_power_w")) / 1e-27)**(1 / 3)
    assert run.read_column("latency_s") == pytest.approx(times[0] + len(gain) * 1e6 / server_hz,
                                                         rel=2e-3)


def test_an_unreachable_target_is_reported(airsum):
    run = run_digital(airsum, rounds=30, adaptive__latency_s=1e-4, adaptive__accuracy=0.99)
    assert set(run.summary["unreachable"]) == {"adaptive.latency_s", "adaptive.accuracy"}
    assert "Unreachable   adaptive.latency_s: the mean latency is" in run.stdout
    for link in ("model", "loopback"):
        assert "no device that can reach" in run_digital(airsum, link=link, channel__snr_db=-20,
                                                         adaptive__min_rate_bps=1e7,
                                                         exit_code=1).stderr


FULL_PARTICIPATION = {
    "rounds": 4, "adaptive__allocation": "equal-rate", "adaptive__bits": 4, "adaptive__batches": 4,
    "record__devices": True}


@pytest.mark.parametrize("settings", [
    {}, {"clock__source": "free"}, {"ris__elements": 16},
    {"channel__snr_db": 60}, {"adaptive__latency_s": 1e-3}])
def test_packets_deliver_every_bit(airsum, settings):
    exact = np.load(
        run_digital(airsum, **FULL_PARTICIPATION, channel__snr_db=60).directory / "model.npy")
    run = run_digital(airsum, **FULL_PARTICIPATION, **settings, link="loopback")
    np.testing.assert_array_equal(np.load(run.directory / "model.npy"), exact)
    assert run.read_column("transmit_w", "devices.csv").max() <= 0.1
    transmit_s = (7850 * 4.125 / run.read_column("rate_bps", "devices.csv")).reshape(4,
                                                                                     5).sum(axis=1)
    assert np.all(run.read_column("air_time_s") > transmit_s)


@pytest.mark.threads
@pytest.mark.parametrize("fault", ["none", "lost-packet"])
def test_packets_cross_virtual_usrps(airsum, fault):
    settings = {**FULL_PARTICIPATION, "devices": 2, "threads": 1, "channel__fading": "none",
                "channel__snr_db": 30}
    exact = run_digital(airsum, **settings)
    run = run_digital(airsum, **settings, link="uhd", phy__sample_rate=5e5, radio__lead_ms=8,
                      check__retries=6, fault__kind=fault, fault__after_bursts=1,
                      fault__every_bursts=5)
    assert run.read_column("loss")[-1] == exact.read_column("loss")[-1]


def test_a_resumed_run_equals_an_uninterrupted_one(airsum):
    settings = {**DIGITAL_SETTINGS, "link": "loopback", "rounds": 60, "ris__elements": 8,
                "adaptive__accuracy_from": "30 0.2"}
    run = airsum.start("run", **settings, threads=1).wait_for_rounds(3)
    run.process.send_signal(signal.SIGINT)
    if run.process.wait() != 0:
        airsum("run", "--resume", directory=run.directory)
    assert run.read_table() == airsum("run", **settings).read_table()


@pytest.mark.parametrize("command, settings, message", [
    ("run", {"task__name": "regression"}, "must be a classifier"),
    ("run", {"adaptive__bits": "1, 2"}, "integers from 2 to 8"),
    ("run", {"adaptive__batches": "[]"}, "must be a list"),
    ("run", {"adaptive__accuracy_from": "100 85"}, "with targets from 0 to 1"),
    ("run", {"adaptive__device_min_hz": 2e9}, "at or below"),
    ("server", {"link": "uhd"}, "on one host")])
def test_invalid_settings_are_refused(airsum, command, settings, message):
    assert message in airsum(command, **{**DIGITAL_SETTINGS, **settings}, exit_code=2).stderr


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["poster-time", "poster-tradeoff", "analog-digital"])
def test_the_posters_sweeps_run_and_repeat(airsum, name):
    run = airsum("sweep", airsum.root / "examples" / "paper" / f"{name}.toml", rounds=2, trials=1,
                 task__name="softmax")
    assert np.nanmin(run.read_column("power_w", "curves.csv")) > 0
    assert airsum("sweep", run.directory /
                  "config.toml").read_table("curves.csv") == run.read_table("curves.csv")
