"""The RIS on every link, the panel driver and software fading."""

import os
import threading

import numpy as np
import pytest

FLAT_FADING = {
    "devices": 4, "rounds": 6, "task__features": 400, "task__samples": 2000, "task__weights":
    "equal", "task__partition": "even", "channel__snr_db": 0, "channel__delay_spread_ns": 0,
    "record__devices": True}
SMALL_RIS = {**FLAT_FADING, "ris__elements": 32, "ris__element_gain_db": -20}


def compute_min_metric_db(run):
    gains, norms = (run.read_column(key, "devices.csv") for key in ("gain", "gradient_norm"))
    metrics = (gains / norms * norms.reshape(-1, 4).mean(axis=1).repeat(4)).reshape(-1, 4)
    return 20 * np.log10(metrics.min(axis=1)).mean()


@pytest.mark.heavy
def test_the_optimised_pattern_lowers_the_error_by_10_db(airsum):
    with_ris, without_ris = (airsum.run_example("ris", rounds=12, ris__elements=count)
                             for count in (256, 0))
    assert with_ris.summary["nmse_db"] < without_ris.summary["nmse_db"] - 10
    assert with_ris.summary["ris"] == "simulated" and "ris" in with_ris.summary["simulated"]
    assert "256 elements, simulated" in with_ris.stdout and without_ris.summary["ris"] == "none"
    assert with_ris.summary["signalling_j"] > 5 * without_ris.summary["signalling_j"]
    assert np.all(with_ris.read_column("survey_s") > 256 / 160)


@pytest.mark.parametrize("settings", [
    {}, {"ris__fallback": True}, {"csi__source": "reciprocity"}, {"ris__group": 3},
    {"ris__bits": 3, "ris__off_state": False, "ris__objective": "max-min"},
    {"ris__positions_m": "2 0, 0 2", "channel__gain_at_1m_db": -40, "channel__farthest_m": 70},
    {"task__partition": "skewed", "task__weights": "size"}])
def test_estimated_csi_performs_like_exact_csi(airsum, settings):
    settings = {**SMALL_RIS, **settings}
    exact_csi_db = compute_min_metric_db(airsum("run", **settings, link="model"))
    assert compute_min_metric_db(airsum("run", **settings)) == pytest.approx(exact_csi_db, abs=1.5)
    assert exact_csi_db > compute_min_metric_db(
        airsum("run", **{**settings, "ris__elements": 0}, link="model")) + 4


def test_a_pattern_is_kept_while_the_channel_is_static(airsum):
    static = airsum("run", **SMALL_RIS, channel__fading="none").read_column("survey_s")
    assert static[0] > 0 and not static[1:].any()
    time_varying = airsum("run", **{**SMALL_RIS, "rounds": 150}, channel__doppler_hz=0.5,
                          ris__switch_ms=0)
    assert 2 <= np.count_nonzero(time_varying.read_column("survey_s")) <= 30


def test_software_fading_matches_the_emulated_channel(airsum):
    air, cable = (airsum("run",
                         **{**FLAT_FADING, "channel__delay_spread_ns": 100, "channel__snr_db":
                            20}, ris__fallback=fallback) for fallback in (False, True))
    np.testing.assert_allclose(cable.read_column("gain", "devices.csv"),
                               air.read_column("gain", "devices.csv"), rtol=0.15)
    assert cable.summary["nmse_db"] == pytest.approx(air.summary["nmse_db"], abs=1.5)


@pytest.mark.threads
@pytest.mark.parametrize("kind, settings", [("emulated panel", {"ris__port": "emulated"}),
                                            ("fallback", {"ris__fallback": True})])
def test_virtual_usrps_gain_from_the_surface(airsum, uhd_settings, kind, settings):
    uhd_settings = {**uhd_settings, "rounds": 4, "channel__snr_db": 5, "record__devices": True}
    run = airsum("run", **uhd_settings, **settings, ris__elements=256, ris__group=32,
                 ris__element_gain_db=-25)
    without_ris = airsum("run", **uhd_settings)
    assert run.summary["ris"] == kind and run.summary["rounds_completed"] >= 3
    assert (run.read_column("gain", "devices.csv")[-2:].mean() >
            1.5 * without_ris.read_column("gain", "devices.csv").mean())


def test_a_server_controls_the_ris_of_a_shared_emulator(airsum, uhd_settings):
    uhd_settings = {
        **uhd_settings, "rounds": 3, "ris__port": "emulated", "ris__group": 32, "channel__snr_db":
        5, "ris__element_gain_db": -25, "backhaul__measure": True}
    airsum.start("air", **uhd_settings).wait_for_text("running")
    server = airsum.start("server", **uhd_settings)
    for device in (1, 2):
        airsum.start("device", "--id", device, **uhd_settings)
    server.wait_for_exit()
    assert server.read_column("nmse_db")[-1] < server.read_column("noise_limit_db")[-1] - 2


class MockPanel:
    """Answers on a pseudo-terminal, and injects `fault` from its 100th pattern."""

    def __init__(self, fault):
        self.fault, self.pattern_count = fault, 0
        self.master_fd, self.slave_fd = os.openpty()
        self.port = os.ttyname(self.slave_fd)
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        digits = b"0" * 64
        with open(self.master_fd, "r+b", buffering=0) as port:
            for line in port:
                self.pattern_count += line.startswith(b"!0x")
                active_fault = self.fault if self.pattern_count >= 100 else None
                if active_fault == "unplugged":
                    return
                if line.startswith(b"!0x") and active_fault != "stuck":
                    digits = line[3:67]
                reply = {b"!": b"#OK\r\n", b"?": b"#0X" + digits + b"\r\n"}.get(line[:1], b"")
                port.write({"silent": b"", "garbled": b"\xfe#O\x00\n"}.get(active_fault, reply))


@pytest.mark.parametrize("fault, message", [
    ("silent", "did not respond within"), ("garbled", "malformed response, '?#O?'"),
    ("unplugged", "was disconnected"), ("stuck", "read back a pattern that differs")])
def test_a_panel_that_fails_in_mid_run_loses_no_records(airsum, fault, message):
    settings = {**FLAT_FADING, "ris__group": 16, "ris__timeout_s": 2}
    panel = MockPanel(fault)
    run = airsum("run", **settings, ris__port=panel.port, exit_code=1)
    assert f"the RIS panel at {panel.port}" in run.stderr and message in run.stderr
    assert run.summary["ris"] == "panel"
    assert run.summary["rounds_completed"] == len(run.read_table()) >= 3
    resumed = airsum("run", "--resume", directory=run.directory, ris__port=MockPanel(None).port)
    uninterrupted = airsum("run", **settings, ris__port="emulated")
    np.testing.assert_allclose(resumed.read_column("gap"), uninterrupted.read_column("gap"),
                               rtol=0.5)


def test_a_missing_panel_is_never_simulated(airsum):
    master_fd, slave_fd = os.openpty()
    (airsum.working_directory / "file").write_text("kept")
    for port, message in ((os.ttyname(slave_fd), "did not respond"), ("absent", "cannot be opened"),
                          ("file", "cannot be opened")):
        run = airsum("run", ris__port=port, ris__timeout_s=0.1, exit_code=1)
        assert message in run.stderr and not (run.directory / "rounds.csv").exists()
    assert (airsum.working_directory / "file").read_text() == "kept"


@pytest.mark.parametrize("settings, message", [
    ({"ris__port": "emulated", "ris__elements": 64}, "256 elements"),
    ({"ris__port": "emulated", "link": "model"}, "cannot control a panel"),
    ({"ris__port": "absent", "radio__frequency_hz": 2.45e9}, "outside the band"),
    ({"ris__port": "absent", "radio__frequency_hz": 5.9e9}, "5.15 to 5.875 GHz"),
    ({"ris__port": "absent", "ris__fallback": True}, "set only one of them"),
    ({"ris__elements": 16, "clock__source": "free"}, "shared"),
    ({"ris__elements": 16, "downlink": "air"}, "backhaul"),
    ({"ris__elements": 4096, "ris__group": 1}, "increase ris.group"),
    ({"ris__elements": 4096, "ris__surfaces": 5}, "16384 elements"),
    ({"ris__positions_m": "1 2 3"}, "[x, y] pairs"),
    ({"ris__positions_m": "1 2", "ris__surfaces": 2}, "ris.positions_m has 1"),
    ({"channel__farthest_m": 10}, "at least channel.distance_m")])
def test_incompatible_settings_are_refused(airsum, settings, message):
    assert message in airsum("run", exit_code=2, **settings).stderr
