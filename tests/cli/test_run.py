import gzip
import signal
import struct
import subprocess
import time
import tomllib

import numpy as np
import pytest


def test_no_arguments(airsum):
    run = airsum.run_command("run")
    (run.directory,) = (airsum.working_directory / "runs").iterdir()
    assert run.summary["format"] == 1
    assert run.summary["rounds_completed"] == 100
    assert run.summary["gap"] < 1e-2
    assert "radios" in run.summary["simulated"]
    assert "Final gap" in run.stdout
    np.testing.assert_allclose(np.load(run.directory / "model.npy"), np.arange(1, 11), atol=0.02)
    for key in ["energy_j", "signalling_j", "air_time_s"]:
        assert run.summary[key] == pytest.approx(run.read_column(key).sum())


@pytest.mark.heavy
def test_fashion_mnist_trains_as_well_as_with_no_errors(airsum):
    air = airsum.run_example("fashion-mnist").summary
    exact = airsum.run_example("fashion-mnist", power__scheme="ideal").summary
    assert air["rounds_completed"] == 300
    assert air["accuracy"] >= 0.81
    assert air["accuracy"] == pytest.approx(exact["accuracy"], abs=0.01)


def test_adam_trains(airsum):
    run = airsum.run_example("fashion-mnist", rounds=25, optimizer__name="adam",
                             optimizer__rate=0.01)
    assert run.summary["accuracy"] > 0.65
    assert [row["round"] for row in run.read_table() if row["accuracy"]] == ["10", "20", "25"]


@pytest.mark.parametrize("scheme, rounds", [("cda-f", 9), ("cda-a", 10)])
def test_paper_regression_converges_in_the_published_round_count(airsum, scheme, rounds):
    run = airsum.run_example("paper-regression", rounds=12, trials=60, power__scheme=scheme)
    median = np.median(run.read_column("gap").reshape(60, 12), axis=0)
    assert abs(1 + np.argmax(median < 1e-2) - rounds) <= 1


@pytest.mark.parametrize("scheme", ["cda-f", "cda-a"])
def test_model_records_equal_the_papers_equations(airsum, scheme):
    run = airsum.run_example("paper-regression", rounds=30, trials=1, power__scheme=scheme,
                             record__devices=True)
    gain, norm, power = (run.read_column(key, "devices.csv").reshape(30, 40)
                         for key in ["gain", "gradient_norm", "power"])
    values, peak_w, duration_s = 10, 0.1, 1e-3
    theta = gain / norm
    min_theta = theta.min(axis=1, keepdims=True)
    decay = (1 + np.arange(30) / 100) ** 2 if scheme == "cda-a" else np.ones(30)
    rate = tomllib.loads((run.directory / "config.toml").read_text())["optimizer"]["rate"]

    def assert_close(recorded, expected):
        np.testing.assert_allclose(recorded, expected, rtol=1e-10)

    assert_close(power, values * peak_w * (min_theta / gain) ** 2)  # (41)
    assert_close(run.read_column("gamma"), values * peak_w * (min_theta[:, 0] * decay) ** 2)  # (42)
    assert_close(run.read_column("energy_j"),
                 duration_s * peak_w * ((min_theta / theta)**2).sum(axis=1))  # (48)
    assert_close(run.read_column("effective_rate"), rate / decay)  # (45)
    assert 10 * np.log10((gain**2).mean()) == pytest.approx(-123.86, abs=0.5)


def test_loopback_records_are_in_the_models_units(airsum):
    settings = {"rounds": 1, "channel__snr_db": 30, "channel__delay_spread_ns": 0,
                "task__features": 1000, "task__samples": 100, "record__devices": True}
    model, loopback = (airsum("run", link=link, **settings) for link in ["model", "loopback"])
    for key, tolerance in [("gain", 0.03), ("gradient_norm", 1e-6), ("power", 0.15)]:
        np.testing.assert_allclose(loopback.read_column(key, "devices.csv"),
                                   model.read_column(key, "devices.csv"), rtol=tolerance)
    assert loopback.read_column("gamma") == pytest.approx(model.read_column("gamma"), rel=0.15,
                                                          abs=0)


def test_slots_on_the_model_round_the_level_down(airsum):
    exact, slots = (airsum("run", link="model", rounds=1, trials=50, timer__scheme=timer,
                           timer__step_db=1).read_column("gamma") for timer in ["ideal", "slots"])
    loss_db = 10 * np.log10(exact / slots)
    assert 0 <= loss_db.min() < 0.2 and 0.8 < loss_db.max() < 1


def test_weighting_by_size_reaches_the_pooled_optimum(airsum):
    size, equal = (airsum("run", power__scheme="ideal", devices=3, task__samples=60, rounds=60,
                          task__batch=20_000, task__weights=weights).summary["gap"]
                   for weights in ["size", "equal"])
    assert size < equal / 10


def read_deterministic_files(run):
    def filter_lines(content):
        return [line for line in content.splitlines()
                if not line.lstrip().startswith((b'"wall_time_s"', b"threads ="))]
    return {name: filter_lines(content) for name, content in run.read_files().items()}


@pytest.mark.parametrize("link", ["loopback", "model"])
@pytest.mark.parametrize("trials", [1, 3])
def test_files_do_not_depend_on_threads(airsum, rng, link, trials):
    settings = {"link": link, "trials": trials, "record__devices": True}
    runs = [airsum("run", rounds=6, task__batch=1000, threads=threads, **settings)
            for threads in [1, 2, 5]]
    assert read_deterministic_files(runs[0]) == read_deterministic_files(
        runs[1]) == read_deterministic_files(runs[2])
    assert read_deterministic_files(airsum("run", runs[0].directory /
                                           "config.toml")) == read_deterministic_files(runs[0])
    assert read_deterministic_files(airsum("run", runs[0].directory / "config.toml",
                                           seed=2)) != read_deterministic_files(runs[0])

    rows = rng.normal(size=(5, 70_000))
    one, many = (airsum.aggregate(rows, channel__fading="rayleigh", threads=threads, **settings)
                 for threads in [1, 3])
    assert read_deterministic_files(one) == read_deterministic_files(many)
    assert one.mean.tobytes() == many.mean.tobytes()


@pytest.mark.parametrize("link", ["loopback", "model"])
@pytest.mark.parametrize("evaluate_every", [1, 1000])
def test_divergence_stops_the_run_and_keeps_its_records(airsum, link, evaluate_every):
    run = airsum("run", link=link, optimizer__rate=1, task__evaluate_every=evaluate_every,
                 exit_code=1)
    assert "diverged" in run.stderr
    assert run.summary["status"] == "diverged"
    assert len(run.read_table()) < 100 and run.read_table()[-1]["status"] == "diverged"
    assert np.abs(np.load(run.directory / "model.npy")).max() < 1e5


def test_diverged_trials_are_counted_and_the_others_continue(airsum):
    run = airsum.run_example("paper-regression", trials=20, rounds=60, channel__snr_db=-18)
    diverged = run.summary["trials_diverged"]
    assert 0 < diverged < 20 and run.summary["trials_finished"] == 20 - diverged
    assert f"{diverged} diverged" in run.stdout
    assert sum(row["status"] == "diverged" for row in run.read_table()) == diverged


def test_dropped_rounds_do_not_change_the_model(airsum):
    run = airsum("run", radio__lead_ms=0.5, exit_code=1)
    assert "late" in run.stderr
    assert run.summary["rounds_dropped"] == 10 and run.summary["rounds_completed"] == 0
    assert not np.load(run.directory / "model.npy").any()


def test_interrupting_keeps_the_records(airsum):
    rounds = airsum.working_directory / "out" / "rounds.csv"
    with subprocess.Popen([airsum.program, "run", "--set=rounds=1e7", "--out=out"], text=True,
                          cwd=airsum.working_directory, stderr=subprocess.PIPE) as process:
        while process.poll() is None and (not rounds.exists() or rounds.stat().st_size < 1000):
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[1]
    assert process.returncode == 1
    assert np.load(rounds.with_name("model.npy")).any()
    assert '"interrupted"' in rounds.with_name("summary.json").read_text()


@pytest.fixture
def digits(airsum, rng):
    """A tiny data set whose class is the index of its bright pixel."""
    directory = airsum.working_directory / "digits"
    directory.mkdir()
    for split, count in [("train", 90), ("t10k", 30)]:
        labels = rng.integers(3, size=count).astype(np.uint8)
        images = (255 * np.eye(4)[labels]).astype(np.uint8)
        (directory / f"{split}-labels.idx1-ubyte").write_bytes(
            struct.pack(">II", 0x801, count) + labels.tobytes())
        (directory / f"{split}-images-idx3-ubyte.gz").write_bytes(
            gzip.compress(struct.pack(">IIII", 0x803, count, 2, 2) + images.tobytes()))
    return directory


def test_idx_directory_relative_to_its_settings_file(airsum, digits):
    (digits / "trial.toml").write_text('rounds = 30\ntask = {name = "softmax", data = "."}\n')
    assert airsum("run", digits / "trial.toml").summary["accuracy"] == 1


@pytest.mark.parametrize("name, corrupt, message", [
    ("train-images-idx3-ubyte.gz", lambda data: data[:-12], "truncated"),
    ("train-images-idx3-ubyte.gz", lambda data: data[:-6] + b"\0\0" + data[-4:], "corrupt"),
    ("t10k-labels.idx1-ubyte", lambda data: data[:-1], "truncated"),
    ("t10k-labels.idx1-ubyte", lambda data: b"<html>", "not an IDX file"),
    ("t10k-labels.idx1-ubyte", lambda data: struct.pack(">II", 0x801, 1) + b"\0", "1 labels"),
    ("t10k-images-idx3-ubyte.gz", lambda data: b"\0\0\x08\x03" + b"\x7f" * 12, "limit"),
])
def test_corrupt_idx_file(airsum, digits, name, corrupt, message):
    (digits / name).write_bytes(corrupt((digits / name).read_bytes()))
    run = airsum("run", task__name="softmax", task__data=digits, exit_code=2)
    assert message in run.stderr and name[:4] in run.stderr
    assert not run.directory.exists()
