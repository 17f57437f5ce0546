"""The records and settings of the framed uplink."""

import importlib
import json
import tomllib

import numpy as np
import pytest
from conftest import PACKAGE

# Device 3 is over 100 dB weaker than the others.
UNREACHABLE_DEVICE = {"devices": 3, "channel__distances_m": "[10, 10, 10000]",
                      "channel__snr_db": 30, "channel__fading": "none"}


@pytest.fixture
def package(monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE)
    return importlib.import_module("airsum")


@pytest.mark.parametrize("link", ["loopback", "model"])
@pytest.mark.heavy
def test_the_estimated_error_is_recorded_and_plotted(airsum, link):
    run = airsum("run", link=link, rounds=11, task__features=2000, task__samples=2000,
                 channel__snr_db=20, channel__fading="none")
    estimates = run.read_column("estimated_nmse_db")
    np.testing.assert_allclose(estimates, run.read_column("nmse_db"), atol=3)
    assert run.summary["estimated_nmse_db"] == np.median(estimates)
    assert "Estimated by the server" in (run.directory / "report.html").read_text()


def test_the_model_link_gives_no_estimate_for_a_biased_mean(airsum):
    run = airsum("run", link="model", rounds=3, power__scheme="min-gme", channel__snr_db=-20)
    assert run.summary["estimated_nmse_db"] is None


def test_a_server_without_measurements_reports_its_estimate(make_testbed):
    testbed = make_testbed(rounds=5, backhaul__measure=False)
    server = testbed.start_server()
    for device_id in (1, 2):
        testbed.start_device(device_id)
    summary = server.wait_for_exit().summary
    assert summary["nmse_db"] is None and summary["estimated_nmse_db"] < -10
    for text in (server.stderr, (server.directory / "report.html").read_text()):
        assert "estimated from the received samples" in text


def test_retransmissions_are_recorded_with_their_cause(airsum, rng):
    run = airsum.aggregate(rng.normal(size=(3, 100_000)), interference__kind="wifi")
    (row,) = run.read_table()
    assert float(row["retransmitted_fraction"]) > 0
    assert "interference" in row["failure_codes"].split()


def test_fading_does_not_make_an_unbiased_scheme_warn(airsum, rng):
    run = airsum.aggregate(rng.normal(size=(2, 300_000)), channel__fading="rayleigh",
                           channel__doppler_hz=20, interference__kind="wifi")
    assert run.warnings == {}


def test_training_excludes_an_unreachable_device(airsum):
    run = airsum("run", rounds=4, record__devices=True, **UNREACHABLE_DEVICE)
    assert [row["excluded_devices"] for row in run.read_table()] == 4 * ["3"]
    assert all(row["failure_codes"] for row in run.read_table())
    assert run.summary["min_sender_count"] == 2 and run.summary["device_rounds"] == [4, 4, 0]
    assert run.read_column("device", "devices.csv").tolist() == 4 * [1, 2]
    assert np.all(run.read_column("nmse_db") < -20)
    assert "device 3 from 4 rounds" in run.warnings["excluded_devices"]
    assert "device 3 from 4 rounds" in run.stderr


def test_the_weights_of_the_remaining_devices_average_one(airsum):
    # The devices have 1, 1 and 2 samples.
    run = airsum("run", rounds=1, task__samples=4, task__features=2, task__weights="size",
                 optimizer__rate=0.1, record__iq=True, **UNREACHABLE_DEVICE)
    airsum.run_command("replay", run.directory, "--output=mean.npy")
    (mean,) = np.load(airsum.working_directory / "mean.npy")
    remaining_mean_weight = np.mean([1, 1]) / np.mean([1, 1, 2])
    np.testing.assert_allclose(np.load(run.directory / "model.npy"),
                               -0.1 * mean / remaining_mean_weight, rtol=1e-5)


def test_min_devices_limits_the_exclusions(airsum):
    run = airsum("run", backhaul__min_devices=3, exit_code=1, **UNREACHABLE_DEVICE)
    assert run.summary["rounds_completed"] == 0 and "device 3" in run.summary["reason"]
    assert "ineffective_setting" not in run.warnings


def test_aggregate_names_an_unreachable_device(airsum, rng):
    run = airsum.aggregate(rng.normal(size=(3, 500)), backhaul__min_devices=2, exit_code=1,
                           **UNREACHABLE_DEVICE)
    assert "dropped: device 3" in run.stderr
    assert "backhaul.min_devices" in run.warnings["ineffective_setting"]
    assert not (airsum.working_directory / "mean.npy").exists()


@pytest.mark.heavy
def test_the_library_names_an_unreachable_device(package, rng):
    link = package.Link(
        settings={key.replace("__", "."): value for key, value in UNREACHABLE_DEVICE.items()})
    with pytest.raises(package.RunError, match="device 3"):
        link.aggregate(rng.normal(size=(3, 500)))


@pytest.mark.heavy
def test_the_library_returns_the_frame_columns(airsum, package, rng):
    link = package.Link(settings={"channel.snr_db": 20, "channel.fading": "none"})
    link.aggregate(rng.normal(size=(3, 5000)))
    assert link.last_round["estimated_nmse_db"] == pytest.approx(link.last_round["nmse_db"], abs=3)
    assert link.last_round["retransmitted_fraction"] == 0
    rounds = package.load(airsum("run", rounds=1, **UNREACHABLE_DEVICE).directory).rounds
    assert list(rounds["excluded_devices"]) == ["3"]


@pytest.mark.parametrize("settings, message", [
    ({"phy__fft_size": 128}, "phy.fft_size"),
    ({"phy__fft_size": 300}, "must be 256, 512, 1024 or auto"),
    ({"phy__fft_size": 256, "phy__cyclic_prefix": 65}, "must be at most 64"),
    ({"phy__cyclic_prefix": 257}, "phy.cyclic_prefix")])
def test_an_invalid_numerology_is_refused(airsum, settings, message):
    assert message in airsum("run", exit_code=2, **settings).stderr


@pytest.mark.parametrize("fft_size, cyclic_prefix, expected_fft_size", [
    ("auto", "auto", 256), (512, "auto", 512), ("auto", 100, 1024), (256, 64, 256)])
def test_the_numerology_reaches_the_records(airsum, fft_size, cyclic_prefix, expected_fft_size):
    run = airsum("run", rounds=2, record__iq=True, phy__fft_size=fft_size,
                 phy__cyclic_prefix=cyclic_prefix, channel__fading="none")
    config_path = run.directory / "config.toml"
    phy = tomllib.loads(config_path.read_text())["phy"]
    assert (phy["fft_size"], phy["cyclic_prefix"]) == (fft_size, cyclic_prefix)
    assert airsum("run", config_path).read_table() == run.read_table()
    snapshot = json.loads((run.directory / "snapshot.json").read_text())
    assert len(snapshot["spectrum_dbfs"]) == expected_fft_size
    assert "aggregates exactly" in airsum.run_command("replay", run.directory).stdout


def test_the_numerology_has_no_effect_on_the_model_link(airsum):
    run = airsum("run", rounds=1, link="model", phy__fft_size=512, phy__cyclic_prefix=64)
    assert "phy.fft_size, phy.cyclic_prefix" in run.warnings["ineffective_setting"]


def test_hosts_compare_the_numerology(make_testbed):
    testbed = make_testbed()
    testbed.start_server()
    device = testbed.start_device(1, phy__fft_size=512).wait_for_exit(2)
    assert "phy.fft_size is" in device.stderr
