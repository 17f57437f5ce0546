"""The Python package."""

import importlib
import signal
import subprocess
import sys
import threading
import tracemalloc

import numpy as np
import pytest
from conftest import PACKAGE, wait_until

pytestmark = pytest.mark.heavy
AWGN_SETTINGS = {"channel.snr_db": 20, "channel.fading": "none"}


@pytest.fixture
def package(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(PACKAGE)
    monkeypatch.setenv("PYTHONPATH", str(PACKAGE))
    return importlib.import_module("airsum")


def compute_nmse_db(mean, rows):
    return 10 * np.log10(((mean - rows.mean(0))**2).sum() / (rows.mean(0)**2).sum())


@pytest.mark.parametrize("link", ["loopback", "model"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_first_mean_equals_that_of_the_command(airsum, package, rng, link, dtype):
    rows = rng.normal(size=(5, 3001)).astype(dtype)
    expected = airsum.aggregate(rows, link=link, seed=7, channel__fading="rayleigh")
    original = rows.copy()
    api_link = package.Link(settings={"link": link, "seed": 7, "channel": {"snr_db": 20}})
    mean = api_link.aggregate(rows)
    np.testing.assert_array_equal(mean, expected.mean)
    np.testing.assert_array_equal(rows, original)
    assert mean.dtype == dtype and api_link.last_round["nmse_db"] == expected.summary["nmse_db"]
    assert not np.array_equal(api_link.aggregate(rows), mean) and api_link.last_round["round"] == 2
    assert api_link.aggregate(rows[:2, :10]).shape == (10,) and api_link.last_round["round"] == 3


def test_a_link_on_usrps_stays_open(package, rng):
    link = package.Link(settings={**AWGN_SETTINGS, "link": "uhd", "phy.sample_rate": 5e5,
                                  "radio.lead_ms": 8, "check.retries": 6})
    for rows in rng.normal(size=(3, 2, 2000)):
        assert compute_nmse_db(link.aggregate(rows), rows) < -20


def test_every_layout_gives_the_same_mean(package, rng):
    rows = rng.integers(-9, 9, (3, 500)).astype("f4")
    layouts = [
        np.asfortranarray(rows),
        rows.repeat(2, axis=1)[:, ::2],
        rows.astype(">f8"),
        rows.astype("f2"),
        rows.astype(int),
        list(rows),
        rows.tolist()]
    if importlib.util.find_spec("torch"):
        tensor = importlib.import_module("torch").tensor(rows, requires_grad=True)
        layouts += [tensor, list(tensor)]
    for layout in layouts:
        np.testing.assert_array_equal(package.Link().aggregate(layout),
                                      package.Link().aggregate(rows))


def test_a_call_copies_nothing_in_python_and_lets_threads_run(package, rng):
    rows = rng.standard_normal((8, 1_000_000), "f4")
    tracemalloc.start()
    package.Link(settings={"link": "model"}).aggregate(rows)
    assert tracemalloc.get_traced_memory()[1] < 1.1 * rows[0].nbytes
    tracemalloc.stop()
    # Both rules run at once only if neither call holds the GIL.
    barrier, means = threading.Barrier(2), []

    def rule(conditions):
        barrier.wait(60)
        return conditions.caps.min(), 8 * conditions.caps.min()

    threads = [
        threading.Thread(target=lambda: means.append(
            package.Link(settings=AWGN_SETTINGS, rule=rule).aggregate(rows[:, :999])))
        for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    np.testing.assert_array_equal(*means)


@pytest.mark.parametrize("rows, message", [
    (np.ones(5), r"shape is \(5,\)"), (np.ones((0, 5)), "at least one"),
    (np.ones((65, 1)), "64 rows"), (np.ones((2, 2), complex), "not a real number"),
    ([[1, 2], [3]], "differ in length"), ([["a"]], "not a real number"), (None, "not a real"),
    (np.array([[1, 2], [np.nan, 4]]).T, r"\[0, 1\] is NaN"), (np.full((2, 2), 1e300), "1e30"),
    (np.ma.masked_equal([[1.0, 2.0]], 2), "masked")])
def test_an_invalid_array_is_refused_and_the_link_stays_usable(package, rows, message):
    link = package.Link(settings=AWGN_SETTINGS)
    with pytest.raises(ValueError, match=message):
        link.aggregate(rows)
    np.testing.assert_allclose(link.aggregate(np.ones((2, 50))), 1, atol=0.3)


@pytest.mark.parametrize("scheme", ["cda-f", "tci", "gcads", "ideal"])
def test_rows_that_are_not_copied_give_the_same_means_and_refusals(package, rng, scheme):
    zero_copy_link, copying_link = (package.Link(settings={"link": "model", "power.scheme": scheme})
                                    for _ in range(2))
    for scale in (1, 0, 1e29, 1e-30, 3):
        rows = (scale * rng.uniform(1, 2, (6, 700))).astype("f4")
        original = rows.copy()
        np.testing.assert_array_equal(zero_copy_link.aggregate(rows),
                                      copying_link.aggregate(np.asfortranarray(rows)))
        np.testing.assert_array_equal(rows, original)
        for value, message in (np.nan, "is NaN"), (2e30, "at most 1e30"), (1e-31, "below the"):
            with pytest.raises(ValueError, match=message):
                zero_copy_link.aggregate(np.full_like(rows, value))
        assert zero_copy_link.last_round == copying_link.last_round


def test_invalid_settings_and_dropped_rounds_raise(package):
    for settings, message in (({"chanel.snr_db": 1}, "did you mean"), ({"seed": -1}, "seed must"),
                              ({"record.iq": True}, "has none"), ({"uplink": "digital"}, "digital"),
                              ({"power.scheme": "custom"}, "takes its rule from a program")):
        with pytest.raises(package.InputError, match=message):
            package.Link(settings=settings)
    with pytest.raises(RuntimeError, match="dropped"):
        package.Link(settings={**AWGN_SETTINGS, "channel.snr_db": -50}).aggregate(np.ones((2, 5)))
    with pytest.raises(package.RunError, match="diverged"):
        package.run(settings={"optimizer.rate": 1, "link": "model"}, out="bad")
    assert package.load("bad").summary["status"] == "diverged"


@pytest.mark.parametrize("link", ["loopback", "model"])
def test_a_python_rule_equals_the_built_in_one(package, link):
    def allocate_sci(conditions):
        level = conditions.gains.min() / conditions.rms.max()
        return level, len(conditions.gains) * level

    settings = {"link": link, "rounds": 10, "trials": 3}
    actual = package.run(settings=settings, rule=allocate_sci)
    built_in = package.run(settings={**settings, "power.scheme": "sci"})
    np.testing.assert_array_equal(actual.rounds["gap"], built_in.rounds["gap"])
    assert actual.settings["power"]["scheme"] == "custom"


@pytest.mark.parametrize("link", ["loopback", "model", "uhd"])
def test_an_invalid_rule_raises_and_the_link_stays_usable(package, link):
    invalid_results = [(1, 0), ([1], 1), (np.nan, 1)]

    def rule(conditions):
        return invalid_results.pop() if invalid_results else (conditions.caps.min(),
                                                              2 * conditions.caps.min())

    settings = {**AWGN_SETTINGS, "link": link, "phy.sample_rate": 5e5, "radio.lead_ms": 8,
                "check.retries": 6}
    api_link = package.Link(settings=settings, rule=rule)
    for message in ("NaN", "each of 2 devices", "divisor"):
        with pytest.raises(package.InputError, match=message):
            api_link.aggregate(np.ones((2, 50)))
    np.testing.assert_allclose(api_link.aggregate(np.ones((2, 50))), 1, atol=0.3)
    with pytest.raises(ZeroDivisionError):
        package.run(settings={**settings, "devices": 2}, rule=lambda _: 1 / 0)


def test_a_run_equals_that_of_the_command_and_loads(airsum, package):
    expected = airsum("run", rounds=7, record__devices=True)
    run = package.run(expected.directory / "config.toml")
    np.testing.assert_array_equal(run.model, np.load(expected.directory / "model.npy"))
    np.testing.assert_array_equal(run.rounds["gap"], expected.read_column("gap"))
    assert run.table("devices")["device"].tolist() == list(range(1, 9)) * 7
    assert np.isnan(run.rounds["accuracy"]).all() and set(run.rounds["status"]) == {"applied"}
    assert (run.folder / "report.html").exists()
    sweep = package.load(airsum.root / "tests" / "data" / "sweep-format-1")
    assert "final" in sweep.table("results")["quantity"]
    with pytest.raises(ValueError, match="no config.toml"):
        package.load(airsum.working_directory)


def test_ctrl_c_leaves_a_run_that_resumes(package, tmp_path):
    code = "import airsum; airsum.run(settings={'rounds': 3000, 'threads': 1}, out='cut')"
    with subprocess.Popen([sys.executable, "-c", code], stderr=subprocess.PIPE, text=True,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)) as child:
        wait_until((tmp_path / "cut" / "rounds.csv").exists, lambda: "a round")
        child.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in child.stderr.read()
    assert package.load("cut").summary["status"] == "interrupted"
    assert package.run(out="cut", resume=True).rounds["round"].tolist() == list(range(1, 3001))


def test_warnings_reach_the_program(package, rng):
    link = package.Link(settings={"link": "model", "power.scheme": "minef", "clock.ppm": 1})
    with pytest.warns(RuntimeWarning) as raised:
        link.aggregate(10 * rng.normal(size=(8, 100)))
    assert [str(warning.message) for warning in raised] == [
        warning["message"] for warning in link.warnings]
    assert [warning["code"] for warning in link.warnings] == ["ineffective_setting", "biased_mean"]
    with pytest.warns(RuntimeWarning, match="clock.ppm"):
        package.run(settings={"link": "model", "rounds": 2, "clock.ppm": 1})
