import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

GRID = """
link = "model"
rounds = 300
trials = 12
devices = 5

[sweep]
channel.snr_db = [0, 20]
case = [{ power.scheme = "gcads" }, { power.scheme = "cda-a", power.decay_rounds = 50 }]
targets = [0.01]
budgets_j = [1e-3]
"""


@pytest.fixture
def grid(airsum):
    (airsum.working_directory / "grid.toml").write_text(GRID)
    return "grid.toml"


def read_tables(run):
    return {path.name: path.read_text() for path in run.directory.glob("*.csv")}


def test_a_point_is_the_run_of_its_settings(airsum, grid):
    sweep = airsum("sweep", grid)
    run = airsum("run", link="model", rounds=300, trials=12, devices=5, channel__snr_db=20,
                 power__scheme="cda-a", power__decay_rounds=50)
    gaps = run.read_column("gap").reshape(12, 300)
    energies = run.read_column("energy_j").reshape(12, 300).cumsum(axis=1)
    last = sweep.read_column("point", "curves.csv") == 4
    np.testing.assert_allclose(sweep.read_column("mean", "curves.csv")[last], gaps.mean(axis=0))
    np.testing.assert_allclose(
        sweep.read_column("median", "curves.csv")[last], np.median(gaps, axis=0))
    results = {
        row["quantity"]: row for row in sweep.read_table("results.csv") if row["point"] == "4"}
    reached = (gaps <= 0.01).argmax(axis=1)
    within = (energies <= 1e-3).sum(axis=1) - 1
    expected = {"rounds_to": reached + 1, "energy_to_j": energies[range(12), reached],
                "floor": gaps[:, 240:], "score_within": gaps[range(12), within]}
    for quantity, values in expected.items():
        assert float(results[quantity]["median"]) == pytest.approx(np.median(values)), quantity
    assert results["floor"]["case"] == "power.scheme=cda-a power.decay_rounds=50"


def test_threads_and_its_own_config_change_nothing(airsum, grid):
    one = airsum("sweep", grid, threads=1)
    assert len(read_tables(one)) == 3
    assert read_tables(airsum("sweep", one.directory / "config.toml",
                              threads=2)) == read_tables(one)


def test_three_mpi_ranks_change_nothing(airsum, grid):
    if not (Path(airsum.program).parent / "drivers" / "airsum-mpi.so").exists():
        pytest.skip("built without MPI")
    # Shared memory alone, so that nothing goes on a network.
    mpirun = ["mpirun", "-n", "3", "--oversubscribe", "--mca", "btl", "self,vader",
              *(["--allow-run-as-root"] if os.geteuid() == 0 else []), airsum.program]
    run = airsum.start("sweep", grid, program=mpirun).wait_for_exit()
    assert read_tables(run) == read_tables(airsum("sweep", grid))
    assert "Finished" in airsum.start("sweep", "--resume", program=mpirun,
                                      directory=run.directory).wait_for_exit().stderr
    assert "not empty" in airsum.start("sweep", grid, program=mpirun,
                                       directory=run.directory).wait_for_exit(2).stderr


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_resumed_sweep_equals_an_uninterrupted_one(airsum, grid, stop):
    run = airsum.start("sweep", grid, trials=100)
    journal = run.directory / "trials.bin"
    run.wait_until(lambda: journal.exists() and journal.stat().st_size > 30_000, "some trials")
    run.process.send_signal(stop)
    run.process.wait()
    os.truncate(journal, journal.stat().st_size - 100)
    assert "other settings" in airsum("sweep", "--resume", directory=run.directory, seed=2,
                                      exit_code=2).stderr
    resumed = airsum("sweep", "--resume", directory=run.directory)
    assert read_tables(resumed) == read_tables(airsum("sweep", grid, trials=100))


def test_a_journal_of_format_1_still_opens(airsum):
    directory = airsum.make_output_path()
    shutil.copytree(airsum.root / "tests" / "data" / "sweep-format-1", directory)
    stored = (directory / "trials.bin").read_bytes()
    run = airsum("sweep", "--resume", directory=directory, sweep__targets=100)
    assert (directory / "trials.bin").read_bytes() == stored
    assert run.read_column("rounds", "trials.csv").tolist() == [5] * 4


def test_trials_stop_at_a_target_or_a_budget(airsum, grid):
    run = airsum("sweep", grid, stop__gap=0.01, channel__snr_db=20)
    assert run.read_column("score", "trials.csv").max() <= 0.01
    assert run.read_column("rounds", "trials.csv").max() < 100
    budget_run = airsum("run", stop__energy_j=0.01, rounds=1000)
    total = (budget_run.read_column("energy_j") + budget_run.read_column("signalling_j")).cumsum()
    assert total[-2] < 0.01 <= total[-1]


def test_a_diverged_trial_counts_against_its_point(airsum):
    run = airsum("sweep", link="model", trials=3, sweep__optimizer__rate="1, 0.001")
    finals = [row["median"] for row in run.read_table("results.csv") if row["quantity"] == "final"]
    assert finals[0] == "inf" and float(finals[1]) < 1


@pytest.mark.parametrize("settings, message", [
    ({"sweep__channel__snr": "1,2"}, "did you mean 'channel.snr_db'"),
    ({"sweep__devices": "4,x"}, "must be an integer"),
    ({"sweep__devices": "4,100", "link": "loopback"}, "at the sweep's point (0, "),
    ({"sweep__targets": "low"}, "takes non-negative numbers"),
    ({"sweep__seed": ",".join(map(str, range(3000)))}, "at most 10000 points")])
def test_a_bad_grid_is_refused_before_any_trial(airsum, grid, settings, message):
    run = airsum("sweep", grid, exit_code=2, **settings)
    assert message in run.stderr and not run.directory.exists()


def test_run_refuses_a_grid(airsum, grid):
    assert "is for `airsum sweep`" in airsum("run", grid, exit_code=2).stderr


def test_every_figure_of_the_paper_has_a_sweep(airsum):
    examples = airsum.root / "examples" / "paper"
    for name in ["3", "4", "5", "6-small", "7-small", "8-small", "9-small"]:
        run = airsum("sweep", examples / f"figure{name}.toml", rounds=1, trials=1)
        assert run.summary["points"] >= 3
    for name in "6789":
        assert "absent" in airsum("sweep", examples / f"figure{name}.toml", task__data="absent",
                                  exit_code=2).stderr
