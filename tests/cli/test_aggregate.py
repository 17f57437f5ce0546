import functools
import gzip
import subprocess

import numpy as np
import pytest

VALUE_COUNT = 50_000


def to_db(ratio):
    return 10 * np.log10(ratio)


def compute_excess_db(rows, mean):
    """The error of `mean` over the noise limit at 20 dB with no fading, in dB."""
    rows = rows.astype(float)
    limit = (rows**2).sum(axis=1).max() / (2 * len(rows) ** 2 * 100)
    return to_db(((mean - rows.mean(axis=0)) ** 2).sum() / limit)


@functools.cache
def compute_network_gradients():
    """Eight devices' gradients of an untrained two-layer network on Fashion-MNIST."""
    def read_idx(name, header):
        with gzip.open(f"/usr/share/datasets/fashion-mnist/t10k-{name}-ubyte.gz") as file:
            return np.frombuffer(file.read(), np.uint8, offset=header)

    images, labels = read_idx("images-idx3", 16).reshape(-1, 784) / 255, read_idx("labels-idx1", 8)
    rng = np.random.default_rng(0)
    first, second = 0.05 * rng.normal(size=(784, 64)), 0.1 * rng.normal(size=(64, 10))
    rows = []
    for batch in np.arange(8 * 64).reshape(8, 64):
        hidden = np.maximum(images[batch] @ first, 0)
        exponentials = np.exp(hidden @ second)
        error = exponentials / exponentials.sum(axis=1, keepdims=True) - np.eye(10)[labels[batch]]
        rows.append(np.append(images[batch].T @ (error @ second.T * (hidden > 0)),
                              hidden.T @ error))
    return np.array(rows)


ROW_GENERATORS = {
    "gaussian": lambda rng: rng.normal(size=(8, VALUE_COUNT)), "heavy-tailed":
    lambda rng: rng.standard_cauchy(size=(8, VALUE_COUNT)), "one-hot": lambda rng: 1.0 *
    (np.arange(VALUE_COUNT) == rng.integers(VALUE_COUNT, size=(8, 1))), "constant":
    lambda rng: np.arange(1, 9)[:, None] * np.ones(VALUE_COUNT), "identical": lambda rng: np.ones(
        (8, VALUE_COUNT)), "network": lambda rng: compute_network_gradients(), "norms 60 dB apart":
    lambda rng: rng.normal(size=(8, VALUE_COUNT)) * np.logspace(0, -3, 8)[:, None], "some zero":
    lambda rng: rng.normal(size=(8, VALUE_COUNT)) * (np.arange(8) % 2)[:, None], }


@pytest.mark.parametrize("kind", ROW_GENERATORS)
@pytest.mark.parametrize("seed, scale", [(1, 1e-12), (2, 1), (3, 1e12)])
def test_error_is_near_the_noise_limit_and_the_gain_is_one(airsum, rng, kind, seed, scale):
    rows = (scale * ROW_GENERATORS[kind](rng)).astype(np.float32)
    run = airsum.aggregate(rows, seed=seed)
    true_mean = rows.astype(float).mean(axis=0)
    assert -0.2 < compute_excess_db(rows, run.mean) < 2
    assert run.mean @ true_mean / (true_mean @ true_mean) == pytest.approx(1, abs=0.01)
    nmse_db = to_db(((run.mean - true_mean) ** 2).sum() / (true_mean @ true_mean))
    assert run.summary["nmse_db"] == pytest.approx(nmse_db, abs=0.01)
    assert nmse_db - run.summary["noise_limit_db"] == pytest.approx(
        compute_excess_db(rows, run.mean), abs=0.01)


def test_iq_halves_the_payload(airsum, rng):
    real = airsum.aggregate(ROW_GENERATORS["gaussian"](rng), record__devices=True).summary
    iq = airsum.aggregate(phy__mapping="iq", trials=5)
    assert iq.read_column("nmse_db").max() < -22
    assert iq.summary["energy_j"] == pytest.approx(real["energy_j"] / 2, rel=0.1)


@pytest.mark.parametrize("values", [1, 2, 199, 200, 201, 12_801])
def test_any_length(airsum, rng, values):
    run = airsum.aggregate(rng.normal(size=(8, values)), trials=max(1, 150 // values))
    assert run.mean.shape == (values,)
    excess = 10 ** ((run.read_column("nmse_db") - run.read_column("noise_limit_db")) / 10)
    assert -1.5 < to_db(excess.mean()) < 2


# With many devices the noise limit falls to the front ends' own distortion, near -41 dB.
@pytest.mark.parametrize("devices, margin_db", [(1, 1), (2, 1), (3, 1), (17, 2), (64, 4)])
def test_any_number_of_devices(airsum, rng, devices, margin_db):
    rows = rng.normal(size=(devices, 10_000))
    assert -0.3 < compute_excess_db(rows, airsum.aggregate(rows).mean) < margin_db


@pytest.mark.parametrize("link", ["loopback", "model"])
def test_zero_rows_give_zeros(airsum, link):
    run = airsum.aggregate(np.zeros((4, 300)), link=link, record__devices=True)
    assert run.mean.tolist() == [0] * 300
    assert run.summary["nmse_db"] is None
    assert run.summary["energy_j"] == pytest.approx(0, abs=1e-15)


@pytest.mark.heavy
def test_twelve_million_values_in_under_twice_their_memory(airsum, rng):
    rows = rng.standard_normal((8, 12_000_000), dtype=np.float32)
    np.save(airsum.working_directory / "x.npy", rows)
    subprocess.run(["time", "--format=%M", "--output=peak", airsum.program, "aggregate",
                    "--input=x.npy", "--output=mean.npy", "--set=channel.snr_db=20",
                    "--set=channel.fading=none"], cwd=airsum.working_directory, check=True)
    (airsum.working_directory / "x.npy").unlink()
    assert 1024 * int((airsum.working_directory / "peak").read_text()) < 2 * rows.nbytes
    assert compute_excess_db(rows, np.load(airsum.working_directory / "mean.npy")) < 2


@pytest.mark.heavy
@pytest.mark.parametrize("snr_db", [0, 10, 20])
def test_loopback_matches_the_model_under_flat_fading(airsum, rng, snr_db):
    settings = {"channel__snr_db": snr_db, "channel__fading": "rayleigh", "trials": 100,
                "channel__delay_spread_ns": 0}
    model = airsum.aggregate(rng.normal(size=(8, 4000)), link="model", **settings).summary
    loopback = airsum.aggregate(**settings).summary
    assert loopback["nmse_db"] == pytest.approx(model["nmse_db"], abs=1)
    # The weakest of 8 Rayleigh gains has a median of ln 2 / 8.
    assert model["nmse_db"] == pytest.approx(-to_db(2 * np.log(2)) - snr_db, abs=2)


@pytest.mark.parametrize("spread_ns", [50, 200])
def test_selective_fading(airsum, rng, spread_ns):
    run = airsum.aggregate(rng.normal(size=(8, 4000)), channel__fading="rayleigh", trials=30,
                           channel__delay_spread_ns=spread_ns)
    assert run.summary["rounds_completed"] == 30
    assert run.summary["nmse_db"] < -17


@pytest.mark.heavy
def test_a_round_dropped_in_a_fade_is_repeated(airsum, rng):
    run = airsum.aggregate(rng.normal(size=(8, 200)), channel__fading="rayleigh", trials=12,
                           channel__delay_spread_ns=0, channel__snr_db=-20)
    assert run.summary["rounds_dropped"] > 0
    assert run.summary["rounds_completed"] == 12


def test_a_failed_round_gives_no_output(airsum, rng):
    run = airsum.aggregate(rng.normal(size=(8, 500)), phy__precompensate=False, exit_code=1)
    assert "round check" in run.stderr
    assert not (airsum.working_directory / "mean.npy").exists()
    assert run.read_table()[0]["status"] == "dropped"


@pytest.mark.parametrize("dtype", ["<f4", "<f8", ">f4", ">f8"])
@pytest.mark.parametrize("order", "CF")
def test_every_layout_gives_the_same_mean(airsum, rng, dtype, order):
    rows = rng.standard_normal((3, 70_001), dtype=np.float32)
    mean = airsum.aggregate(np.asarray(rows, dtype, order), power__scheme="ideal").mean
    assert mean.itemsize == np.dtype(dtype).itemsize
    np.testing.assert_allclose(mean, rows.astype(float).mean(axis=0), rtol=1e-6)
