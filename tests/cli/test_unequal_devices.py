"""Devices that differ in distance, transmit gain or share of the data."""

import numpy as np
import pytest

DISTANCES = {"channel__distance_m": 10, "channel__farthest_m": 200}
PATH_GAINS = (np.linspace(10, 200, 8) / 10) ** -3.7


def get_shares(run):
    """Each device's factor in each round's estimate."""
    gain, power = (run.read_column(key, "devices.csv").reshape(-1, 8) for key in ("gain", "power"))
    return gain * np.sqrt(power / run.read_column("gamma")[:, None]) / 8


@pytest.mark.parametrize("link, rounds", [("model", 3000), ("loopback", 400)])
@pytest.mark.heavy
def test_tci_uses_all_devices_equally_and_is_unbiased(airsum, link, rounds):
    run = airsum("run", link=link, rounds=rounds, power__scheme="tci", channel__distance_m=10,
                 channel__farthest_m=50, channel__snr_db=35, channel__delay_spread_ns=0,
                 task__weights="equal", optimizer__rate=1e-6, record__devices=True)
    shares = get_shares(run)[np.isfinite(run.read_column("gamma"))]
    assert len(shares) > 0.99 * rounds
    assert 0.02 < (shares == 0).mean() < 0.3
    np.testing.assert_allclose(8 * shares.mean(axis=0), 1, atol=3 / np.sqrt(rounds) * 0.5)


@pytest.mark.parametrize("link", ["model", "loopback"])
@pytest.mark.parametrize("fading", ["none", "nakagami", "rician"])
@pytest.mark.heavy
def test_tci_is_unbiased_under_other_fading(airsum, link, fading):
    run = airsum("run", link=link, rounds=150, power__scheme="tci", channel__snr_db=-3,
                 channel__fading=fading, channel__delay_spread_ns=0, optimizer__rate=1e-6)
    assert np.nanmean(run.read_column("effective_rate")) / 1e-6 == pytest.approx(1, abs=0.04)


@pytest.mark.heavy
def test_tci_learns_as_well_as_cda(airsum):
    tci, cda = (airsum.run_example("fashion-mnist", link="model", channel__snr_db="auto",
                                   power__scheme=scheme, **DISTANCES)
                for scheme in ("tci", "cda-f"))
    assert tci.summary["accuracy"] > cda.summary["accuracy"] - 0.01


@pytest.mark.parametrize("link", ["model", "loopback"])
def test_the_noise_limit_follows_the_distances(airsum, rng, link):
    rows = rng.normal(size=(8, 20_000)) * np.linspace(3, 1, 8)[:, None]
    run = airsum.aggregate(rows, link=link, channel__snr_db=45, **DISTANCES)
    limit = ((rows**2).sum(axis=1) / (10**4.5 * PATH_GAINS)).max() / (2 * 8**2)
    expected_db = 10 * np.log10(limit / (rows.mean(axis=0) ** 2).sum())
    assert run.summary["noise_limit_db"] == pytest.approx(expected_db, abs=0.01)
    assert -0.2 < run.summary["nmse_db"] - expected_db < 1.5
    assert "at -3.1 to 45.0 dB" in run.stdout


@pytest.mark.parametrize("scheme", ["cda-f", "cda-plus", "sci", "tci", "min-gme", "minef", "dsec"])
def test_both_links_agree_on_unequal_devices(airsum, rng, scheme):
    settings = {"power__scheme": scheme, "channel__snr_db": 35, "channel__distance_m": 10,
                "channel__farthest_m": 50, "timer__scheme": "slots", "power__payload_ms": 2.88,
                "record__devices": True}
    model = airsum.aggregate(rng.normal(size=(8, 20_000)), link="model", **settings)
    loopback = airsum.aggregate(**settings)
    assert loopback.summary["nmse_db"] == pytest.approx(model.summary["nmse_db"], abs=1.5)
    for key in ("gain", "power"):
        np.testing.assert_allclose(loopback.read_column(key, "devices.csv"),
                                   model.read_column(key, "devices.csv"), rtol=0.3)


@pytest.mark.parametrize("link", ["model", "loopback"])
@pytest.mark.parametrize("scheme", ["dsec", "gcads"])
def test_the_weights_of_the_scheduled_devices_sum_to_one(airsum, link, scheme):
    run = airsum("run", link=link, rounds=60, power__scheme=scheme, power__budget_j=1e-9,
                 channel__snr_db=20, optimizer__rate=1e-6, record__devices=True)
    shares = get_shares(run)
    assert (shares == 0).mean() > 0.1
    weights = 8 * np.arange(1, 9) / 36  # The skewed partition
    np.testing.assert_allclose(shares @ weights, 1, rtol=0.02)
    np.testing.assert_allclose(run.read_column("effective_rate"), 1e-6, rtol=1e-3)


@pytest.mark.parametrize("settings, offsets_db", [
    ({"radio__device2__tx_gain_db": 50}, [0, -10]),
    ({"radio__tx_gain_db": 66}, [6, 6]),
    ({"radio__args": "type=b200", "radio__tx_gain_db": 20, "radio__device1__tx_gain_db": 23},
     [3, 0])])
def test_the_transmit_gain_acts_on_loopback(airsum, rng, settings, offsets_db):
    rows = rng.choice([-1.0, 1.0], size=(2, 20_000))
    nominal = airsum.aggregate(rows, record__devices=True)
    run = airsum.aggregate(record__devices=True, **settings)
    for key, expected in (("snr_db", nominal.read_column("snr_db", "devices.csv") + offsets_db),
                          ("gain", nominal.read_column("gain", "devices.csv"))):
        np.testing.assert_allclose(run.read_column(key, "devices.csv"), expected, rtol=0.05)
    for key in ("nmse_db", "noise_limit_db"):
        assert nominal.summary[key] - run.summary[key] == pytest.approx(min(offsets_db), abs=1)
    assert run.summary["energy_j"] / nominal.summary["energy_j"] == pytest.approx(
        10 ** (min(offsets_db) / 10), rel=0.15)


def test_lowering_the_gain_as_calibration_advises_removes_compression(airsum):
    settings = {"devices": 2, "channel__snr_db": 30, "channel__fading": "none",
                "emulator__amplifier_limit_dbfs": -10}
    assert "amplifier compression" in airsum("calibrate", "--output=a.json", **settings).stdout
    assert "amplifier compression" not in airsum("calibrate", "--output=b.json",
                                                 radio__tx_gain_db=50, **settings).stdout
