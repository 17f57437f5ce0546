"""`scan`, `monitor`, the records of `doctor`, and calibration with one process for each radio."""

import json
import re
import signal

import numpy as np
import pytest

KEYED_MESSAGE = "keys its transmitter"
REAL_RADIOS = {"link": "uhd", "devices": 1, "radio__args": "type=b200",
               "radio__server__args": "serial=1"}


@pytest.mark.parametrize("duty_cycle", [0.05, 0.4])
def test_scan_finds_wifi_and_transmits_nothing(airsum, monkeypatch, duty_cycle):
    monkeypatch.setenv("UHD_LOG_CONSOLE_LEVEL", "info")
    run = airsum("scan", "--start=2.432e9", "--stop=2.464e9", "--step=4e6", phy__sample_rate=2e6,
                 interference__kind="wifi", interference__duty_cycle=duty_cycle)
    assert "[INFO]" in run.stderr and KEYED_MESSAGE not in run.stderr
    # The emulated access point is on channel 9.
    is_occupied = abs(run.read_column("frequency_hz", "scan.csv") - 2.452e9) < 9e6
    duty_cycles = run.read_column("duty_cycle", "scan.csv")
    assert is_occupied.sum() == 5 and duty_cycles[~is_occupied].max() < 1e-3
    assert duty_cycles[is_occupied] == pytest.approx(duty_cycle, rel=0.2)
    assert run.read_column("noise_dbfs", "scan.csv") == pytest.approx(-52, abs=0.5)
    assert run.summary["frequency_hz"] == 2.436e9 and "= 2436000000" in run.stdout
    assert "Occupancy" in (run.directory / "report.html").read_text()


@pytest.mark.parametrize("arguments, exit_code, message", [
    (["--start=2e9", "--stop=1e9"], 2, "must give 1 to 10000 frequencies"),
    (["--start=5.999e9", "--stop=6.01e9", "--dwell=0.001"], 1, "the nearest supported value is"),
    (["--id=9"], 2, "there is no device 9")])
def test_scan_refuses_an_invalid_range(airsum, arguments, exit_code, message):
    assert message in airsum("scan", *arguments, phy__sample_rate=2e6, exit_code=exit_code).stderr


@pytest.mark.parametrize("arguments", [[], ["--steady"], ["--id=1"]])
@pytest.mark.parametrize("settings, message", [
    ({"radio__tx_gain_db": 10}, "until radio.frequency_hz is set"),
    ({"radio__frequency_hz": 2.45e9}, "until radio.tx_gain_db is set")])
def test_monitor_needs_a_frequency_and_gain(airsum, unshare, arguments, settings, message):
    run = airsum.start("monitor", *arguments, program=[*unshare("-n"), airsum.program],
                       **REAL_RADIOS, **settings)
    assert message in run.wait_for_exit(2).stderr


def test_monitor_follows_each_link_and_continues_without_one(airsum):
    run = airsum("monitor", "--duration=3", devices=3, channel__snr_db=20, channel__doppler_hz=10,
                 phy__sample_rate=2e6, radio__device2__tx_gain_db=50, radio__device3__tx_gain_db=0)

    def read_values(column, device):
        return run.read_column(column, "monitor.csv")[
            run.read_column("device", "monitor.csv") == device]

    assert np.isnan(read_values("snr_db", 3)).all() and "no signal" in run.stdout
    for device, snr_db in (1, 20), (2, 10):
        # The median of a Rayleigh channel's power is 1.6 dB below its mean.
        assert np.nanmedian(read_values("snr_db", device)) == pytest.approx(snr_db - 1.6, abs=4)
        assert np.nanmedian(read_values("doppler_hz", device)) == pytest.approx(10, rel=0.4)
        assert np.nanmin(read_values("headroom_db", device)) > 6
    assert "Doppler spread" in (run.directory / "report.html").read_text()


def test_monitor_shows_a_carrier_offset_until_ctrl_c(airsum, uhd_settings, monkeypatch):
    monkeypatch.setenv("UHD_LOG_CONSOLE_LEVEL", "info")
    run = airsum.start("monitor", **uhd_settings, fault__kind="carrier-offset", fault__size=8)
    run.wait_until(lambda: run.stderr.count("Headroom") >= 3, lambda: "three tables")
    assert KEYED_MESSAGE in run.wait_for_exit(0, signal.SIGINT).stderr
    assert run.read_column("carrier_hz", "monitor.csv")[:2] == pytest.approx([8, 0], abs=1)
    assert run.read_column("snr_db", "monitor.csv") == pytest.approx(20, abs=1)


def test_the_steady_signal_is_received_at_the_snr(airsum, uhd_settings):
    settings = {**uhd_settings, "devices": 1, "radio__frequency_hz": 2.45e9}
    airsum.start("air", **settings).wait_for_text("is running")
    steady = airsum.start("monitor", "--steady", "--id=1", **settings).wait_for_text("transmits")
    scan = airsum.start("scan", "--start=2.45e9", "--stop=2.45e9", "--id=0", **settings)
    # The noise is at -52 dBFS, and the signal fills 200 of 256 subcarriers.
    assert scan.wait_for_exit().read_column("mean_dbfs", "scan.csv") == pytest.approx(
        -52 + 10 * np.log10(1 + 100 * 200 / 256), abs=3)
    steady.wait_for_exit(0, signal.SIGINT)


def test_the_doctor_reports_each_link_and_writes_its_records(airsum, uhd_settings):
    run = airsum("doctor", **{**uhd_settings, "radio__device2__tx_gain_db": 40})
    links = re.findall(r"(\w+) +Link +device \d: SNR (\S+) dB, round-trip delay (\d+)", run.stdout)
    assert [link[0] for link in links] == ["ok", "advice"]
    assert [float(link[1]) for link in links] == pytest.approx([20, 0], abs=1.5)
    assert [int(link[2]) for link in links] == pytest.approx([60, 60], abs=1)
    assert {"UHD images", "USB access", "Link", "Rounds"} <= {
        row["topic"] for row in run.read_table("diagnostics.csv")}
    assert run.summary["status"] == "finished" and (run.directory / "report.html").exists()


@pytest.mark.parametrize("clock_source", ["shared", "free"])
def test_a_calibration_across_hosts_serves_a_trial(airsum, make_testbed, clock_source):
    testbed = make_testbed(phy__sample_rate=2e6, radio__lead_ms="auto", clock__source=clock_source,
                           emulator__image_dbc=-25, channel__snr_db=30)
    hosts = [airsum.start("calibrate", f"--id={n}", f"--output=bench{n}.json", **testbed.settings)
             for n in (1, 2, 0)]
    assert "\nPASS: " in [host.wait_for_exit() for host in hosts][-1].stderr
    texts = {(airsum.working_directory / f"bench{n}.json").read_text() for n in range(3)}
    assert len(texts) == 1
    for node in json.loads(texts.pop())["nodes"][1:]:
        assert 20 * np.log10(np.hypot(*node["tx"]["image"]["value"])) == pytest.approx(-25, abs=1)
        assert abs((node["link"]["delay_ns"] or {"value": 0})["value"]) < 300
    for device_id in 1, 2:
        testbed.start_device(device_id, csi__calibration=f"bench{device_id}.json", rounds=8)
    server = testbed.start_server(csi__calibration="bench0.json", rounds=8).wait_for_exit()
    assert server.summary["nmse_db"] < -29


def test_a_host_with_other_settings_is_refused_and_a_missing_one_is_named(airsum, make_testbed):
    settings = {**make_testbed().settings, "backhaul__wait_s": 8}
    server = airsum.start("calibrate", "--id=0", "--output=0.json", **settings)
    first = airsum.start("calibrate", "--id=1", "--output=1.json", **settings)
    second = airsum.start("calibrate", "--id=2", "--output=2.json", **settings, phy__mapping="iq")
    assert "phy.mapping is" in second.wait_for_exit(2).stderr
    assert "device 2 has not joined" in server.wait_for_exit(1).stderr
    assert "without a result" in first.wait_for_exit(1).stderr
    assert not list(airsum.working_directory.glob("?.json"))
