import json
import re

import numpy as np
import pytest

TESTBED_SETTINGS = {"devices": 3, "channel__snr_db": 20}


def calibrate(airsum, *arguments, **settings):
    return airsum("calibrate", *(arguments or ["--output=bench.json"]),
                  **{**TESTBED_SETTINGS, **settings})


def read_calibration(airsum):
    return json.loads((airsum.working_directory / "bench.json").read_text())


def parse_expected_nmse_db(run):
    return float(re.search(r"Expected error: (\S+) dB", run.stdout)[1])


@pytest.mark.parametrize("settings", [
    {}, {"channel__fading": "none"}, {"phy__mapping": "iq"}, {"clock__source": "free"},
    {"channel__fading": "none", "phy__mapping": "iq", "clock__source": "free"},
    {"channel__fading": "none", "phy__mapping": "iq", "clock__jitter_deg": 3},
    {"channel__fading": "none", "channel__snr_db": 50},
    {"channel__fading": "none", "emulator__amplifier_limit_dbfs": -6},
    {"csi__source": "reciprocity"}])
def test_the_predicted_error_matches_a_trial(airsum, rng, settings):
    settings = {**TESTBED_SETTINGS, "channel__fading": "rayleigh", **settings}
    expected = parse_expected_nmse_db(calibrate(airsum, **settings))
    run = airsum.aggregate(rng.normal(size=(3, 100_000)), csi__calibration="bench.json", **settings)
    assert run.summary["nmse_db"] == pytest.approx(expected, abs=2)


def test_eight_nodes_take_under_ten_seconds_of_air_time(airsum):
    run = calibrate(airsum, devices=7)
    assert read_calibration(airsum)["format"] == 1 and read_calibration(airsum)["air_time_s"] < 10
    assert run.stdout.count("good") == len(read_calibration(airsum)["nodes"]) == 8
    assert json.loads((run.directory / "calibration.json").read_text()) == read_calibration(airsum)


def test_a_trial_applies_the_file(airsum, rng):
    impaired = {"channel__snr_db": 40, "channel__fading": "none", "emulator__image_dbc": -25}
    calibrate(airsum, **impaired)
    rows = rng.normal(size=(3, 50_000))
    before = airsum.aggregate(rows, **impaired).summary["nmse_db"]
    assert airsum.aggregate(**impaired,
                            csi__calibration="bench.json").summary["nmse_db"] < before - 10


@pytest.mark.parametrize("settings, advice", [
    ({"emulator__amplifier_limit_dbfs": -6}, "amplifier compression is"),
    ({"channel__snr_db": 0}, "effective SNR is"),
    ({"clock__source": "free", "clock__allan_deviation": 1e-8}, "phase drifts by")])
def test_an_impaired_node_is_diagnosed(airsum, settings, advice):
    assert advice in calibrate(airsum, channel__fading="none", **settings).stdout


def test_a_weak_testbed_fails_and_passes_with_the_advised_gains(airsum, rng):
    weak = {"channel__fading": "none", "radio__server__tx_gain_db": 60, "radio__tx_gain_db": 38}
    run = calibrate(airsum, **weak)
    assert run.summary["result"] == "fail"
    assert re.search(r"\nFAIL: .* Most of it is noise.*\n$", run.stdout)
    assert "Effective SNR" in run.stdout
    gains = dict(re.findall(r"(radio\.\w+\.tx_gain_db) = (\d+) \(\+\d+ dB\)", run.stdout))
    assert {f"radio.device{n}.tx_gain_db" for n in (1, 2, 3)} <= set(gains)
    gains.pop("radio.server.tx_gain_db", None)  # On loopback the other gains are relative to it
    assert airsum.aggregate(rng.normal(size=(3, 20_000)), csi__calibration="bench.json",
                            **weak, **gains).summary["nmse_db"] < run.summary["nmse_db"] - 10
    assert "a different testbed" in airsum.aggregate(
        csi__calibration="bench.json", exit_code=2, **{**weak, "radio__tx_gain_db": 30}).stderr
    assert calibrate(airsum, **weak, **gains).summary["result"] == "pass"


def test_a_receive_gain_that_is_too_low_is_raised(airsum):
    run = calibrate(airsum, channel__fading="none", channel__snr_db=10, radio__rx_gain_db=10)
    assert run.summary["result"] == "pass"


@pytest.mark.parametrize("doppler_hz, result", [(5, "pass"), (60, "fail")])
def test_under_doppler_the_forecast_allows_for_the_prediction(airsum, rng, doppler_hz, result):
    settings = {"channel__doppler_hz": doppler_hz, "channel__fading": "rayleigh",
                "phy__sample_rate": 2e6, "radio__lead_ms": 3}
    run = calibrate(airsum, **settings)
    assert run.summary["result"] == result
    assert ("Doppler spread is" in run.stdout) == (result == "fail")
    assert np.median([node["link"]["doppler_hz"] for node in read_calibration(airsum)["nodes"][1:]]
                     ) == pytest.approx(doppler_hz, rel=0.4)
    trial = airsum.aggregate(rng.normal(size=(3, 50_000)), **settings, trials=5)
    assert trial.summary["nmse_db"] == pytest.approx(run.summary["nmse_db"], abs=4)


def test_every_stability_is_measured_whatever_the_gaps_between_bursts(airsum):
    calibrate(airsum, channel__fading="none", channel__snr_db=30, radio__lead_ms=12)
    for node in read_calibration(airsum)["nodes"][1:]:
        points = node["link"]["stability"]
        assert any(7 < point["lead_ms"] < 11 for point in points)
        # Two nodes have 1 degree of jitter each, at both ends of the interval.
        assert [point["phase_deg"]["value"] for point in points] == pytest.approx(
            [1.8] * len(points), abs=0.7)


def test_an_undetected_node_leaves_no_file(airsum):
    assert "did not detect the sync burst" in calibrate(airsum, channel__snr_db=-40,
                                                        exit_code=1).stderr
    assert not (airsum.working_directory / "bench.json").exists()


@pytest.mark.parametrize("settings, name", [
    ({"seed": 2}, "serial"), ({"phy__sample_rate": 5e6}, "phy.sample_rate"),
    ({"radio__frequency_hz": 915e6}, "radio.frequency_hz"), ({"devices": 4}, "device4"),
    ({"radio__device2__tx_gain_db": 50}, "device2.tx_gain_db"),
    ({"radio__rx_gain_db": 30}, "rx_gain_db"), ({"clock__source": "free"}, "clock.source")])
def test_a_file_for_another_testbed_is_refused(airsum, settings, name):
    calibrate(airsum)
    run = airsum("run", exit_code=2, csi__calibration="bench.json",
                 **{**TESTBED_SETTINGS, **settings})
    assert "a different testbed" in run.stderr and name in run.stderr
    assert not run.directory.exists()


def test_check_detects_a_stale_calibration(airsum):
    calibrate(airsum)
    report = calibrate(airsum, "--check=bench.json", channel__fading="none").stdout
    assert report.count("still valid") == 4
    file = read_calibration(airsum)
    file["nodes"][2]["tx"]["image"]["value"][0] += 0.01
    ratio = file["nodes"][3]["link"]["ratio"]
    ratio["values"] = (np.array(ratio["values"]) * np.linspace(0.8, 1.2, 200)[:, None]).tolist()
    (airsum.working_directory / "bench.json").write_text(json.dumps(file))
    report = calibrate(airsum, "--check=bench.json", exit_code=1).stdout
    assert re.search(r"device 2 +the residual transmit image would be -40", report)
    assert re.search(r"device 3 +the shape of the", report)


@pytest.mark.parametrize("corrupt, message", [
    (lambda text: text[:5000], "parse error"), (lambda text: "[" * 10_000, "nesting depth"),
    (lambda text: "{}", "not a calibration file"),
    (lambda text: text.replace('"format": 1', '"format": 2'), "a later release"),
    (lambda text: text.replace('"noise_dbfs"', '"noise"'), "missing field 'noise_dbfs'"),
    (lambda text: re.sub(r'"rx_gain_db": \d+\.0', '"rx_gain_db": "x"', text),
     "invalid field 'rx_gain_db'"),
    (lambda text: re.sub(r'("image": {\s+"value": \[\s+)', r"\g<1>5, 5, ", text),
     "invalid image or offset magnitude")])
def test_a_corrupt_file_is_refused_and_never_overwritten(airsum, corrupt, message):
    calibrate(airsum, devices=1)
    path = airsum.working_directory / "bench.json"
    path.write_text(text := corrupt(path.read_text()))
    assert message in airsum("run", exit_code=2, devices=1, csi__calibration=path).stderr
    assert "remove it" in calibrate(airsum, exit_code=2).stderr
    assert path.read_text() == text


def test_a_file_of_format_1_still_opens_as_an_editor_saves_it(airsum):
    text = (airsum.root / "tests" / "data" / "calibration-format-1.json").read_text()
    (airsum.working_directory / "lab").mkdir()
    (airsum.working_directory / "lab" / "b.json").write_bytes(
        text.replace("\n", "\r\n").encode("utf-8-sig"))
    (airsum.working_directory / "lab" / "lab.toml").write_text(
        'devices = 1\n[csi]\nsource = "reciprocity"\ncalibration = "b.json"')
    assert airsum("run", "lab/lab.toml", rounds=5).summary["rounds_completed"] == 5


@pytest.mark.threads
def test_through_uhd_it_finds_a_long_delay_and_a_carrier_offset(airsum, uhd_settings, rng):
    uhd_settings = {**uhd_settings, "devices": 1, "phy__sample_rate": 2e6, "radio__lead_ms": "auto",
                    "radio__delay_ticks": 30}
    delayed = {**uhd_settings, "fault__kind": "tx-delay", "fault__size": 300}
    calibrate(airsum, **delayed)
    assert read_calibration(airsum)["nodes"][1]["link"]["round_trip_ns"]["value"] == pytest.approx(
        150_000, abs=100)
    run = airsum.aggregate(rng.normal(size=(1, 5000)), csi__calibration="bench.json", **delayed)
    assert run.summary["nmse_db"] < -21
    assert "carrier offset is" in calibrate(airsum, fault__kind="carrier-offset",
                                            **uhd_settings).stdout
    assert abs(
        read_calibration(airsum)["nodes"][1]["link"]["carrier_hz"]["value"]) == pytest.approx(
            3, abs=1)


def test_through_uhd_it_finds_an_amplifier_that_is_still_settling(airsum, uhd_settings):
    run = calibrate(airsum, **{**uhd_settings, "devices": 1, "phy__sample_rate": 2e6},
                    emulator__amplifier_settling_us=50)
    assert "the amplifier is still settling" in run.stdout
    # The gain is within 3% after 3.5 time constants, of which the pad covers 24 us.
    for node in read_calibration(airsum)["nodes"]:
        assert node["unsettled_us"] == pytest.approx(3.5 * 50 - 24, abs=35)
