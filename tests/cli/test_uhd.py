"""Trials that one process runs through UHD."""

import re
import signal

import numpy as np
import pytest

REAL_RADIOS = {
    "link": "uhd", "devices": 1, "radio__args": "type=b200", "radio__server__args": "serial=1",
    "radio__frequency_hz": 2.45e9, "radio__tx_gain_db": 10}


@pytest.mark.heavy
def test_the_virtual_lab_trains_as_loopback_does(airsum):
    run = airsum.run_example("virtual-lab")
    assert run.summary["accuracy"] == pytest.approx(
        airsum.run_example("virtual-lab", link="loopback").summary["accuracy"], abs=0.01)
    assert "doppler_hz = 0.2\n" in (run.directory / "config.toml").read_text()


@pytest.mark.threads
@pytest.mark.parametrize("channels", [1, 2])
def test_a_payload_of_many_segments(airsum, uhd_settings, rng, channels):
    rows = rng.normal(size=(3, 60_000))
    run = airsum.aggregate(rows, **{**uhd_settings, "radio__lead_ms": "auto"},
                           radio__channels=channels)
    error = ((run.mean - rows.mean(axis=0)) ** 2).mean()
    assert 1 < error / (1 / (2 * 3**2 * 100)) < 1.6
    assert len({row["serial"] for row in run.read_table("radios.csv")}) == 5 - channels
    assert run.summary["simulated"] == ["radios", "channel", "noise", "clocks"]


@pytest.mark.threads
def test_the_lead_is_measured_and_the_stages_are_timed(airsum, uhd_settings):
    run = airsum("run", **{**uhd_settings, "radio__lead_ms": "auto", "emulator__host_lead_ms": 12})
    assert run.summary["rounds_completed"] == uhd_settings["rounds"]
    assert run.read_column("least_lead_s", "radios.csv").min() > 0.012
    assert run.read_column("lead_s").min() > 0.012
    stages = run.read_table("latency.csv")
    assert {(row["node"], row["stage"]) for row in stages if int(row["count"]) >= 20} == {
        (node, stage) for node in "012"
        for stage in ("receive", "wake", "process", "transmit", "margin")}
    for row in stages:
        percentiles = [float(value) for value in list(row.values())[4:]]
        assert percentiles == sorted(percentiles) and 0 < percentiles[0] < percentiles[-1]
        if row["stage"] == "margin":  # On the radio's clock, where a timely burst needs the lead
            assert float(row["p50_s"]) > 0.012


def test_slow_motion_needs_nothing_of_the_driver(airsum, uhd_settings):
    run = airsum("run", **{**uhd_settings, "rounds": 30, "emulator__slow_motion": 2.5})
    assert run.summary["rounds_completed"] == 30
    # A bound by construction, which a busy host can only widen.
    assert run.summary["wall_time_s"] > 2.5 * run.summary["air_time_s"]


@pytest.mark.threads
def test_ctrl_c_closes_the_files(airsum, uhd_settings):
    run = airsum.start("run", **{**uhd_settings, "rounds": 100_000, "record__iq":
                                 True}).wait_for_rounds(3)
    run.wait_for_exit(1, signal.SIGINT)
    assert run.summary["status"] == "interrupted"
    assert run.summary["rounds_completed"] + run.summary["rounds_dropped"] == len(run.read_table())
    assert np.load(run.directory / "model.npy").any()
    assert "exactly" in airsum.run_command("replay", run.directory).stdout


@pytest.mark.parametrize("settings, message", [
    ({"radio__device2__tx_gain_db": 95}, "device 2: radio.tx_gain_db is 95, but the nearest"),
    ({"radio__frequency_hz": 7e9}, "the server: radio.frequency_hz is 7000000000, but the nearest"),
    ({"radio__device1__rx_antenna": "J3"}, "no antenna 'J3'"),
    ({"radio__device1__time_source": "internal"}, "they need the same PPS"),
    ({"radio__clock_source": "gpsdo"}, "no clock_source 'gpsdo'"),
])
def test_an_unsupported_radio_setting_fails_at_start_up(airsum, uhd_settings, settings, message):
    assert message in airsum("run", exit_code=1, **uhd_settings, **settings).stderr


# These are refused before UHD is loaded. The namespace makes sure that they reach no network.
@pytest.mark.parametrize("command", [["run"], ["server"], ["device", "--id=1"], ["doctor"]])
@pytest.mark.parametrize("settings, message", [
    ({"radio__frequency_hz": "auto"}, "do not transmit until radio.frequency_hz is set"),
    ({"radio__tx_gain_db": "auto", "radio__server__tx_gain_db": 0}, "device 1 has none"),
    ({"radio__args": "addr=127.0.0.1"}, "has no type"),
    ({"radio__device1__args": "type=virtual"}, "cannot share a channel"),
    ({"fault__kind": "overflow"}, "needs virtual USRPs"),
])
def test_real_radios_need_explicit_settings(airsum, unshare, command, settings, message):
    run = airsum.start(*command, program=[*unshare("-n"), airsum.program],
                       **{**REAL_RADIOS, **settings})
    assert message in run.wait_for_exit(2).stderr
    assert not run.directory.exists()


@pytest.mark.parametrize("settings, message", [
    ({"radio__device1__tx_gian_db": 3}, "did you mean 'radio.device1.tx_gain_db'"),
    ({"radio__server__channels": 2}, "radio.server.channels must be 1"),
    ({"radio__channels": 2, "radio__device2__args": "name=x"}, "second channel"),
    ({"emulator__air": "../x"}, "letters, digits"),
])
def test_invalid_testbed_settings(airsum, uhd_settings, settings, message):
    assert message in airsum("run", exit_code=2, **uhd_settings, **settings).stderr


def test_the_hardware_examples_require_a_frequency_and_gain(airsum):
    examples = sorted((airsum.root / "examples" / "benches").glob("*.toml"))
    assert len(examples) == 9
    airsum.run_command("keygen", "--output=key")
    for example in examples:
        assert "radio.frequency_hz" in airsum("processes", example, exit_code=2).stderr
        listed = airsum("processes", example, radio__frequency_hz=2.45e9, radio__tx_gain_db=0,
                        backhaul__key="key").stdout
        assert listed.startswith("server 0\ndevice 1\n")


def test_the_doctor_passes_a_valid_testbed(airsum, uhd_settings):
    report = airsum("doctor", **uhd_settings).stdout
    for topic in ("Task", "Priority", "Host latency", "Radio", "Lead", "Rounds"):
        assert f" {topic} " in report
    assert "20 of 20 completed" in report and "can run the trial in emulation" in report


@pytest.mark.parametrize("settings, advice", [
    ({"radio__device2__clock_source": "internal"},
     '(?s)Reference +device 2 has clock_source = "internal".*FAULT   Rounds'),
    ({"radio__device2__time_source": "internal"}, "they need the same PPS"),
    ({"radio__lead_ms": 0.5}, "more than radio.lead_ms"),
    ({"task__name": "softmax", "task__data": "absent"}, "is not a directory"),
])
def test_the_doctor_suggests_a_fix(airsum, uhd_settings, settings, advice):
    assert re.search(advice, airsum("doctor", exit_code=1, **{**uhd_settings, **settings}).stdout)
