"""Each fault of the virtual USRP, in a trial. The true error of every applied round is checked."""

import numpy as np
import pytest


def assert_no_corrupt_round_was_applied(run):
    applied = np.array([row["status"] == "applied" for row in run.read_table()])
    excess = run.read_column("nmse_db") - run.read_column("noise_limit_db")
    assert np.all(excess[applied] < 3), excess
    assert np.isnan(run.read_column("effective_rate")[~applied]).all()


def run_with_fault(airsum, uhd_settings, kind, node, exit_code=0, **settings):
    run = airsum(
        "run", exit_code=exit_code, **{
            **uhd_settings, "fault__kind": kind, "fault__node": node, "fault__after_bursts": 12,
            **settings})
    assert_no_corrupt_round_was_applied(run)
    return run


# A device sends four bursts in a short round, so a period of 13 affects each of them in turn.
PERIODIC = {"fault__every_bursts": 13}


@pytest.mark.threads
@pytest.mark.parametrize("kind, node, settings, message", [
    ("underflow", 1, {**PERIODIC, "radio__pad_us": 100}, "device 1 had a TX underflow"),
    ("overflow", 0, PERIODIC, "the server had an RX overflow"),
    ("overflow", 1, PERIODIC, "device 1 had an RX overflow"),
    ("lost-packet", 0, PERIODIC, "the server lost a packet"),
    ("dropped-commands", 2, PERIODIC, "device 2 "),
    ("late-commands", 1, {"fault__size": 0.1}, "device 1 sent a burst late"),
    ("send-hang", 1, {"fault__size": 0.7, "radio__timeout_s": 0.3}, "device 1 timed out"),
    ("recv-hang", 0, {"fault__size": 0.7, "radio__timeout_s": 0.3}, "the server timed out"),
    ("second-slip", 2, PERIODIC, "device 2 had a discontinuity in its radio's time"),
])
def test_a_transient_fault_is_reported_and_the_trial_continues(airsum, uhd_settings, kind, node,
                                                               settings, message):
    run = run_with_fault(airsum, uhd_settings, kind, node, **settings)
    assert any(cause.startswith(message) for cause in run.summary["damage"]), run.summary["damage"]
    assert run.read_table()[-1]["status"] == "applied"


@pytest.mark.threads
@pytest.mark.parametrize("kind, node, settings, code", [
    ("late-head", 2, PERIODIC, "check_failed"),
    ("phase-jump", 1, PERIODIC, "phase_error"),
    ("cycle-slip", 1, {**PERIODIC, "fault__size": 1000}, "check_failed"),
])
def test_an_unreported_fault_is_detected_and_its_symbols_are_retransmitted(
        airsum, uhd_settings, kind, node, settings, code):
    rows = run_with_fault(airsum, uhd_settings, kind, node, **settings).read_table()
    assert any(code in row["failure_codes"].split() and float(row["retransmitted_fraction"]) > 0
               for row in rows if row["status"] == "applied"), rows
    assert rows[-1]["status"] == "applied"


@pytest.mark.parametrize("kind, node, settings", [
    ("carrier-offset", 0, {}),
    ("carrier-offset", 1, {}),
    ("cycle-slip", 1, {}),
    ("phase-jump", 0, {**PERIODIC, "fault__size": 2}),
    ("second-slip", 0, {"fault__size": -1}),
    ("tx-delay", 2, {}),
    ("tx-delay", 2, {"fault__size": 300, "fault__after_bursts": 0,
                     "radio__device2__delay_ticks": 300}),
    ("dc-offset", 0, {}),
    ("dc-offset", 1, {}),
    ("dropped-commands", 0, {"fault__after_bursts": 0, "fault__size": 3}),
])
def test_the_protocol_compensates_for_a_persistent_fault(airsum, uhd_settings, monkeypatch, kind,
                                                         node, settings):
    monkeypatch.setenv("UHD_LOG_CONSOLE_LEVEL", "info")
    run = run_with_fault(airsum, uhd_settings, kind, node, **settings)
    assert f"the fault acts on node {node}" in run.stderr
    assert run.summary["rounds_completed"] == uhd_settings["rounds"]


@pytest.mark.parametrize("kind, node, settings, message", [
    ("late-commands", 2, {}, "device 2 sent a burst late"),
    ("send-hang", 1, {}, "device 1 timed out waiting for its radio"),
    ("recv-hang", 2, {}, "device 2 timed out waiting for its radio"),
    ("carrier-offset", 1, {"fault__size": 100}, "device 1 failed the round check: phase error"),
    ("carrier-offset", 0, {"fault__size": 100}, "the server failed the round check: phase error"),
    ("lost-lock", 2, {}, "device 2 lost the lock to its frequency reference"),
    ("tx-delay", 2, {"fault__size": 300}, "device 2 "),
])
def test_a_fatal_fault_stops_the_trial_with_its_node_and_cause(airsum, uhd_settings, kind, node,
                                                               settings, message):
    run = run_with_fault(airsum, uhd_settings, kind, node, exit_code=1, check__max_drops=3,
                         check__retries=2, radio__timeout_s=0.3, **settings)
    assert message in " / ".join(run.summary["damage"])
    assert message in run.stderr + run.stdout
    assert run.summary["status"] == "failed"
    assert run.summary["rounds_completed"] > 0
    assert np.load(run.directory / "model.npy").any()


def test_a_run_resumes_after_the_fault_is_removed(airsum, uhd_settings):
    run = run_with_fault(airsum, uhd_settings, "lost-lock", 1, exit_code=1, check__max_drops=2)
    assert "--resume" in run.stderr
    run = airsum("run", "--resume", directory=run.directory, fault__kind="none")
    assert run.read_column("round").tolist() == list(range(1, uhd_settings["rounds"] + 1))
    assert run.summary["rounds_dropped"] == 2
