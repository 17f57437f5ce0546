"""The driver on each emulated USRP model, with the files of examples/benches."""

import re

import pytest
from conftest import ROOT

BENCHES = sorted((ROOT / "examples" / "benches").glob("*.toml"))
TX_GAINS_DB = {"b210": 60, "n210": 20, "x310": 20, "n310": 45, "x410": 40, "mixed": 20}
# A busy host must keep up, and the result must not depend on a fade.
REHEARSAL = {"radio__frequency_hz": 2.45e9, "channel__snr_db": 20, "channel__fading": "rician"}


def write_virtual_bench(airsum, name):
    text = (ROOT / "examples" / "benches" / f"{name}.toml").read_text()
    (airsum.working_directory / "lab.toml").write_text(re.sub(r"type=\w+", "type=virtual", text))
    return {**REHEARSAL, "radio__tx_gain_db": TX_GAINS_DB[name.split("-")[0]]}


def run_first_day(airsum, settings):
    report = airsum("doctor", "lab.toml", **settings).stdout
    assert "can run the trial" in report
    assert "\nPASS: " in airsum("calibrate", "lab.toml", "--output=bench.json", **settings).stdout
    run = airsum("run", "lab.toml", **settings, rounds=20, csi__calibration="bench.json")
    assert run.summary["rounds_completed"] >= 18 and run.summary["accuracy"] > 0.55
    assert run.summary["nmse_db"] < -10
    return report, run


@pytest.mark.heavy
@pytest.mark.parametrize("name", [path.stem for path in BENCHES])
def test_a_bench_passes_the_doctor_calibrates_and_trains(airsum, name):
    settings = write_virtual_bench(airsum, name)
    if name.startswith("x310"):  # Five radios at 10 MS/s fill two cores
        settings["emulator__slow_motion"] = 2
    _, run = run_first_day(airsum, settings)
    models = {row["model"].lower()[:4] for row in run.read_table("radios.csv")}
    assert models == ({"x310", "n210"} if name == "mixed-air" else {name[:4]})


@pytest.mark.heavy
def test_a_b210_at_its_longest_delay_with_free_clocks(airsum):
    report, _ = run_first_day(airsum, {
        **write_virtual_bench(airsum, "b210-air"), "devices": 2, "phy__sample_rate": 10e6,
        "clock__source": "free", "radio__args": "type=virtual,master_clock_rate=20e6",
        "radio__channels": 1, "radio__clock_source": "auto", "radio__time_source": "auto",
        "emulator__slow_motion": 2})
    for delay_ticks in re.findall(r"round-trip delay (\d+) ticks", report) or ["0"]:
        assert int(delay_ticks) == pytest.approx(2 * 103, abs=4)


@pytest.mark.parametrize("settings", [
    {"emulator__radio_model": "n210", "clock__source": "free"},
    {"emulator__radio_model": "x410", "phy__sample_rate": 480e3},
    {"emulator__radio_model": "n310", "phy__sample_rate": 520.83e3},
    {"radio__device1__emulated_model": "b210", "radio__device2__emulated_model": "n310",
     "emulator__radio_model": "n210", "radio__frequency_hz": 2.44e9},
], ids=["no internal PPS", "antenna aliases", "rounded rate", "three models"])
def test_a_model_runs_with_the_default_radio_settings(airsum, uhd_settings, settings):
    run = airsum("run", **{**uhd_settings, "rounds": 6, **settings})
    assert run.summary["rounds_completed"] == 6
    assert run.summary["nmse_db"] < -20


def test_the_stream_resumes_after_uhd_has_restarted_it(airsum, uhd_settings):
    run = airsum("run", **{**uhd_settings, "rounds": 8}, emulator__radio_model="x310",
                 fault__kind="overflow", fault__node=0, fault__after_bursts=4)
    assert "the server had an RX overflow during a capture" in run.summary["damage"]
    assert run.summary["rounds_completed"] == 8
    assert run.read_column("stream_breaks", "radios.csv")[0] >= 1


@pytest.mark.parametrize("settings, message", [
    ({"emulator__radio_model": "n310", "phy__sample_rate": 10e6},
     "the nearest rates are 9615384.615 and 10416666.67"),
    ({"emulator__radio_model": "n210", "radio__tx_gain_db": 60},
     "nearest supported value is 31.5"),
    ({"emulator__radio_model": "n210", "radio__channels": 2}, "invalid channels=2"),
    ({"emulator__radio_model": "x310", "radio__device1__emulated_model": "b210"},
     "such as a multiple of 20 MHz"),
    ({"emulator__radio_model": "n210", "radio__device2__time_source": "none"},
     "they need the same PPS"),
])
def test_what_a_model_cannot_do_is_named(airsum, uhd_settings, settings, message):
    assert message in airsum("run", exit_code=1, **{**uhd_settings, **settings}).stderr
