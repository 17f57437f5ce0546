"""link = "soapy", through SoapySDR's own UHD module on virtual USRPs."""

from pathlib import Path

import pytest

VIRTUAL_RADIOS = {"link": "soapy", "radio__args": "driver=uhd,type=virtual"}


@pytest.fixture
def start_isolated(airsum, unshare):
    """SoapySDR's discovery can broadcast, so each command gets its own network namespace."""
    return lambda *arguments, **settings: airsum.start(
        *arguments, program=[*unshare("-n"), airsum.program], **settings)


@pytest.fixture
def soapy_module(airsum):
    if not (Path(airsum.program).parent / "drivers" / "airsum-soapy.so").exists():
        pytest.skip("this build has no SoapySDR")


@pytest.mark.heavy
@pytest.mark.usefixtures("soapy_module")
def test_a_trial_trains_as_loopback_does(airsum, start_isolated):
    example = airsum.root / "examples" / "virtual-lab.toml"
    run = start_isolated("run", example, rounds=100, **VIRTUAL_RADIOS).wait_for_exit()
    assert run.summary["accuracy"] == pytest.approx(
        airsum("run", example, rounds=100, link="loopback").summary["accuracy"], abs=0.01)
    assert all(row["driver"].startswith("SoapySDR") for row in run.read_table("radios.csv"))


@pytest.mark.heavy
@pytest.mark.usefixtures("soapy_module")
def test_a_fault_is_reported_with_its_node(uhd_settings, start_isolated):
    run = start_isolated(
        "run", **{**uhd_settings, **VIRTUAL_RADIOS, "rounds": 8}, radio__channels=2,
        emulator__radio_model="b210", fault__kind="late-commands", fault__size=0.1,
        fault__after_bursts=8).wait_for_exit()
    assert "device 1 sent a burst late" in run.summary["damage"]
    assert run.read_table()[-1]["status"] == "applied"


@pytest.mark.parametrize("args, message", [
    ("driver=hackrf", "driver=hackrf, which cannot transmit at a given time"),
    ("driver=PlutoSDR", "driver=PlutoSDR, which cannot transmit at a given time"),
    ("type=virtual", "has no driver"),
    ("driver=uhd", "has no type"),
    ("driver=lime,type=virtual", "do not transmit until radio.frequency_hz is set"),
])
def test_a_radio_is_refused_before_it_is_opened(start_isolated, args, message):
    run = start_isolated("run", link="soapy", radio__args=args)
    assert message in run.wait_for_exit(2).stderr
    assert not run.directory.exists()
