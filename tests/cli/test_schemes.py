"""Every power rule on every link, the paper's regression and Theorem 1."""

import numpy as np
import pytest

SCHEMES = ["cda-plus", "sci", "tci", "min-gme", "minef", "dsec", "gcads"]


def read_medians(run, quantity, by="power.scheme"):
    return {row[by]: float(row["median"]) for row in run.read_table("results.csv")
            if row["quantity"] == quantity}


def run_figure3(airsum, **settings):
    return airsum("sweep", airsum.root / "examples" / "paper" / "figure3.toml", **settings)


@pytest.mark.heavy
def test_the_regression_matches_an_independent_implementation(airsum):
    run = run_figure3(airsum, trials=40)
    rounds, floors = read_medians(run, "rounds_to"), read_medians(run, "floor")
    reference = {"ideal": (9, 1.7e-5), "cda-f": (9, 2e-5), "cda-a": (10, 3.4e-7), "tci": (9, 2e-5),
                 "sci": (9, 2.7e-5), "min-gme": (9, 1.7e-5), "dsec": (10, 2.9e-5),
                 "gcads": (10, 2.9e-5), "cda-plus": (9, 3.6e-5)}
    for scheme, (expected_rounds, floor) in reference.items():
        assert rounds[scheme] == pytest.approx(expected_rounds, abs=1), scheme
        # CDA-A's floor is mostly the bias of equal weights, which varies twofold with the data.
        factor = 2 if scheme == "cda-a" else 1.25
        assert floor / factor < floors[scheme] < floor * factor, scheme
    assert rounds["minef"] == rounds["minef-a"] == np.inf
    assert read_medians(run, "smoothness")["sci"] == pytest.approx(1679, rel=0.02)
    assert read_medians(run, "convexity")["sci"] == pytest.approx(1586, rel=0.02)
    assert read_medians(run, "energy_a_round_j")["cda-f"] == pytest.approx(0.33e-3, rel=0.05)
    energies = read_medians(run, "energy_to_j")
    assert energies["cda-f"] > 8 * energies["cda-plus"]


def test_cda_plus_converges_where_cda_diverges(airsum):
    run = run_figure3(airsum, trials=20, rounds=100, channel__snr_db=-20,
                      sweep__power__scheme="cda-f,cda-plus")
    assert read_medians(run, "rounds_to")["cda-plus"] <= 20
    assert read_medians(run, "rounds_to")["cda-f"] == np.inf


# One device holds all the data, so its gradient is unbiased. With minef the received amplitude is
# fixed, so it does not depend on the batch.
@pytest.mark.parametrize("settings", [
    {"power__scheme": "ideal"},
    {"power__scheme": "minef", "power__gamma_db": -70, "channel__snr_db": 75},
    {"power__scheme": "minef-a", "power__gamma_db": -70, "channel__snr_db": 75}])
def test_the_bound_holds_where_its_assumptions_do(airsum, settings):
    run = airsum("sweep", link="model", devices=1, trials=300, rounds=60, task__samples=100,
                 task__batch=20, optimizer__rate=0.2, channel__fading="none", **settings)
    low, mean, bound = (run.read_column(key, "curves.csv") for key in ("mean_low", "mean", "bound"))
    assert np.all(low < bound)
    assert 1 < bound[-20:].mean() / mean[-20:].mean() < 5


def test_a_round_records_theorem_1(airsum):
    run = airsum("run", link="model", rounds=30, power__scheme="tci")
    alpha, beta, bound = (run.read_column(key) for key in ("contraction", "residual", "bound"))
    np.testing.assert_allclose(bound[1:], alpha[1:] * bound[:-1] + beta[1:])
    np.testing.assert_allclose(run.read_column("floor"), beta / (1 - alpha))
    assert np.isnan(airsum("run", rounds=3, optimizer__momentum=0.5).read_column("bound")).all()


@pytest.mark.parametrize("scheme", SCHEMES)
def test_loopback_matches_the_model_link(airsum, rng, scheme):
    rows = rng.normal(size=(6, 20_000)) * np.linspace(1, 3, 6)[:, None]
    settings = {"power__scheme": scheme, "channel__fading": "rayleigh", "channel__snr_db": 10,
                "channel__delay_spread_ns": 0, "timer__scheme": "slots", "power__payload_ms": 2.88,
                "record__devices": True}
    model = airsum.aggregate(rows, link="model", **settings)
    samples = airsum.aggregate(**settings)
    assert samples.summary["nmse_db"] == pytest.approx(model.summary["nmse_db"], abs=1.5)
    # These two use the mean gain, which on loopback is the server's running estimate.
    if scheme not in ("tci", "minef"):
        np.testing.assert_allclose(samples.read_column("power", "devices.csv"),
                                   model.read_column("power", "devices.csv"), rtol=0.3)
    assert not airsum.aggregate(0 * rows, **settings).mean.any()


def test_air_time_grows_with_devices_only_for_per_device_feedback(airsum):
    def measure_air_time_s(scheme, devices):
        run = airsum("run", rounds=3, devices=devices, power__scheme=scheme, channel__snr_db=20,
                     channel__fading="none", csi__source="reciprocity")
        return run.read_column("air_time_s")[-1]

    assert measure_air_time_s("cda-plus", 40) == measure_air_time_s("cda-plus", 4)
    assert measure_air_time_s("sci", 40) > 2 * measure_air_time_s("sci", 4)


@pytest.mark.parametrize("scheme", ["cda-plus", "gcads"])
@pytest.mark.parametrize("link", ["loopback", "uhd"])
def test_a_rule_trains_and_replays(airsum, uhd_settings, scheme, link):
    run = airsum("run", **{**uhd_settings, "link": link, "rounds": 10, "power__scheme": scheme,
                           "task__evaluate_every": 1, "optimizer__rate": 1e-3, "record__iq": True})
    assert run.summary["rounds_completed"] >= 9 and run.read_column("gap")[-1] < run.read_column(
        "gap")[0]
    assert "exactly" in airsum.run_command("replay", run.directory).stdout


def test_local_steps_are_federated_averaging(airsum):
    one = {"devices": 1, "power__scheme": "ideal", "task__batch": 100_000, "optimizer__rate": 0.1}
    local = airsum("run", **one, rounds=2, task__local_steps=3)
    assert local.summary["gap"] == pytest.approx(airsum("run", **one, rounds=6).summary["gap"],
                                                 rel=0.03)
