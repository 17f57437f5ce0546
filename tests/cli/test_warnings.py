"""Settings that have no effect, and schemes that do not return the mean."""

import re
import shutil
import tomllib

import pytest
from conftest import ROOT

# A valid value other than the default, for every setting that needs no file or radio.
CHANGES = dict(line.split("=") for line in """
downlink=air stop.gap=1e9 stop.accuracy=0.01 task.batch=7 task.local_steps=2 task.dropout=0.5
task.weight_decay=0.1 task.dirichlet_alpha=2 task.samples=900 task.features=9 task.label=1
optimizer.momentum=0.5 optimizer.beta1=0.5 optimizer.beta2=0.5 optimizer.epsilon=0.1
power.max_dbm=17 power.schedule=inverse-square power.decay_rounds=2 power.epsilon=3
power.gamma_db=-9
power.budget_j=1e-12 power.payload_ms=2 channel.noise_dbm=-110 channel.distance_m=40
channel.farthest_m=60 channel.path_loss_exponent=3.5 channel.gain_at_1m_db=-58
channel.frequency_exponent=0.5 channel.delay_spread_ns=90 channel.rician_k_db=2
channel.nakagami_m=3 channel.doppler_hz=0.5 ris.objective=weighted-sum ris.element_gain_db=-20
ris.bits=2 ris.phase_error_deg=30 ris.path_loss_exponent=3 ris.switch_ms=1 adaptive.latency_s=0.5
adaptive.sample_cycles=3e5 adaptive.bandwidth_hz=1e6 clock.ppm=3 clock.allan_deviation=2e-9
clock.jitter_deg=2 clock.timing_ns=50 emulator.image_dbc=-30 emulator.slow_motion=2 fault.node=2
csi.source=reciprocity timer.step_db=0.5 timer.map=proportional timer.windows=7 phy.mapping=iq
phy.sample_rate=5e6 phy.precompensate=false phy.floor_db=0 radio.frequency_hz=1e9 radio.lead_ms=2
radio.pad_us=5 radio.device1.tx_gain_db=55 radio.server.rx_gain_db=50 radio.device9.tx_gain_db=1
radio.tx_antenna=J1 backhaul.wait_s=1""".split())

BASES = {
    "model": {"link": "model"},
    "loopback": {"channel__snr_db": 20},
    "ideal": {"power__scheme": "ideal", "optimizer__name": "adam"},
    "backoff": {"timer__scheme": "backoff", "clock__source": "free", "channel__fading": "rician"},
    "ris": {"link": "model", "ris__elements": 16, "power__scheme": "minef-a",
            "channel__fading": "nakagami"},
}


@pytest.mark.heavy
@pytest.mark.parametrize("base", BASES)
def test_a_setting_is_named_exactly_if_it_changes_nothing(airsum, base):
    settings = {"rounds": 4, "devices": 3, "task__samples": 600, **BASES[base]}
    expected = airsum("run", **settings)
    assert expected.warnings == {}
    mismatches = []
    for key, value in CHANGES.items():
        if base == "backoff" and key in ("csi.source", "timer.step_db"):
            continue  # One is refused with free clocks, and the other acts only on a rare collision
        run = airsum("run", **{**settings, key.replace(".", "__"): value}, exit_code=None)
        is_named = key in re.split("[ ,:]+", run.warnings.get("ineffective_setting", ""))
        if is_named != (run.read_table() == expected.read_table()):
            mismatches.append((key, is_named))
    assert mismatches == []


def test_an_ineffective_setting_is_named_everywhere(airsum):
    run = airsum("run", link="model", rounds=2, phy__precompensate=False)
    message = 'no effect from phy.precompensate: link = "model" has no samples'
    assert run.summary["warnings"] == [{"code": "ineffective_setting", "message": message}]
    assert message in run.stderr and "from phy.precompensate" in run.read_files(
    )["report.html"].decode()


@pytest.mark.parametrize("settings", [{"link": "model", "channel__distance_m": 30},
                                      {"power__scheme": "ideal"}, {"power__scheme": "sci"}])
def test_derived_values_in_a_stored_config_cause_no_warning(airsum, settings):
    run = airsum("run", rounds=2, **settings)
    assert run.warnings == airsum("run", run.directory / "config.toml").warnings == {}


@pytest.mark.heavy
@pytest.mark.parametrize("name", ["fashion-mnist", "paper-regression", "ris", "ris-adaptive",
                                  "paper/figure3", "paper/figure4", "paper/figure5",
                                  "paper/cda-plus", "paper/analog-digital", "paper/poster-time",
                                  "paper/poster-tradeoff"])
def test_an_example_has_no_ineffective_setting(airsum, name):
    path = ROOT / "examples" / f"{name}.toml"
    command = "sweep" if "sweep" in tomllib.loads(path.read_text()) else "run"
    assert "ineffective_setting" not in airsum(command, path, rounds=1, trials=1).warnings


@pytest.mark.parametrize("axis", ["phy.precompensate = [true, false]", "threads = [1, 2]",
                                  "channel.noise_dbm = [-110, -100]",
                                  "case = [{ clock.ppm = 1 }, { power.epsilon = 2 }]"])
def test_a_sweep_refuses_an_axis_without_effect(airsum, axis):
    (airsum.working_directory /
     "grid.toml").write_text(f'link = "model"\nchannel.snr_db = 9\n[sweep]\n{axis}\n')
    run = airsum("sweep", "grid.toml", exit_code=2)
    assert f"no effect from the axis sweep.{axis.split()[0]}" in run.stderr
    assert not run.directory.exists()


def test_a_sweep_keeps_an_axis_with_an_effect_at_some_point(airsum):
    run = airsum("sweep", rounds=2, sweep__link="model,loopback", sweep__phy__mapping="real,iq",
                 clock__jitter_deg=2, power__epsilon=2)
    assert run.summary["points"] == 4
    assert run.warnings == {
        "ineffective_setting": "no effect from power.epsilon: power.scheme is not cda-plus"}


def test_a_stored_sweep_with_such_an_axis_still_opens(airsum):
    directory = airsum.make_output_path()
    shutil.copytree(ROOT / "tests" / "data" / "sweep-format-1", directory)
    (directory / "trials.bin").unlink()
    run = airsum("sweep", "--resume", directory=directory, sweep__phy__precompensate="true,false")
    assert "phy.precompensate" in run.warnings["ineffective_setting"]


@pytest.mark.parametrize("link", ["model", "loopback"])
def test_aggregate_warns_of_a_biased_scheme(airsum, rng, link):
    rows = 10 * rng.normal(size=(1, 5000)).repeat(8, axis=0)
    for scheme in ("cda-f", "sci"):
        assert airsum.aggregate(rows, link=link, power__scheme=scheme).warnings == {}
    run = airsum.aggregate(rows, link=link, power__scheme="minef")
    reported = re.search(r"would give ([\d.]+) of their mean", run.warnings["biased_mean"])
    assert float(reported[1]) == pytest.approx(run.mean @ rows[0] / (rows[0] @ rows[0]), abs=0.01)
    assert "does not return the mean" in run.stderr


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_excluded_devices_are_reported(airsum, command):
    run = airsum(command, downlink="air", rounds=12, devices=4, channel__snr_db=0,
                 channel__delay_spread_ns=0, optimizer__rate=1e-3,
                 record__devices=command == "run")
    assert run.summary["min_sender_count"] < 4 and "missing_devices" in run.warnings
    if command == "run":
        senders = [row["device"] for row in run.read_table("devices.csv")
                   if run.read_table()[int(row["round"]) - 1]["status"] == "applied"]
        assert run.summary["device_rounds"] == [senders.count(device) for device in "1234"]
