"""A run or sweep continues only on the data and model that it started with."""

import shutil
import signal

import numpy as np
import pytest
from conftest import write_idx


def write_table(path, seed, separator=","):
    rows = np.random.default_rng(seed).normal(size=(50, 3)).round(3)
    np.savetxt(path, np.c_[rows, rows[:, 0] > 0], fmt="%g", delimiter=separator)


def start_and_interrupt(airsum, **settings):
    run = airsum.start("run", devices=2, rounds=10_000_000, **settings)
    return run.wait_for_rounds(2).wait_for_exit(1, signal.SIGINT)


def assert_resume_is_refused(airsum, run, message, **settings):
    before = run.read_files()
    resumed = airsum.start("run", "--resume", directory=run.directory, **settings)
    resumed.wait_until(
        lambda: resumed.process.poll() or not (run.directory / "summary.json").exists(),
        "the refusal or the resumption")
    assert message in resumed.stderr
    assert resumed.wait_for_exit(2).read_files() == before


@pytest.mark.parametrize("task", ["regression", "softmax"])
def test_a_run_resumes_only_on_the_same_table(airsum, task):
    write_table(airsum.working_directory / "data.csv", 1)
    run = start_and_interrupt(airsum, task__name=task, task__data="data.csv")
    write_table(airsum.working_directory / "data.csv", 2)
    assert_resume_is_refused(airsum, run, "task.data (table) has different content")
    write_table(airsum.working_directory / "moved.csv", 1, separator=";")
    table = run.directory / "rounds.csv"
    size = table.stat().st_size
    resumed = airsum.start("run", "--resume", directory=run.directory, task__data="moved.csv")
    resumed.wait_until(lambda: table.stat().st_size > size, "further rounds")


@pytest.mark.parametrize("name, message", [
    ("train-images-idx3", "training images"), ("t10k-images-idx3", "test images"),
    ("train-labels-idx1", "labels")])
def test_a_run_resumes_only_on_the_same_images(airsum, rng, name, message):
    arrays = {"images-idx3": rng.integers(256, size=(30, 3, 3)), "labels-idx1": np.arange(30) % 3}
    for split in ("train", "t10k"):
        for kind, array in arrays.items():
            write_idx(airsum.working_directory / "data", f"{split}-{kind}", array)
    run = start_and_interrupt(airsum, task__name="softmax", task__data="data")
    write_idx(airsum.working_directory / "data", name, arrays[name.split("-", 1)[1]][::-1])
    assert_resume_is_refused(airsum, run, f"task.data ({message}) has different content")


@pytest.mark.heavy
def test_a_run_resumes_only_on_the_same_script(airsum, torch):
    write_table(airsum.working_directory / "data.csv", 1)
    for name, activation in (("relu.pt", torch.nn.ReLU()), ("tanh.pt", torch.nn.Tanh())):
        module = torch.nn.Sequential(activation, torch.nn.Linear(3, 2))
        torch.jit.script(module).save(str(airsum.working_directory / name))
    run = start_and_interrupt(airsum, task__name="torchscript", task__data="data.csv",
                              task__model="relu.pt")
    assert_resume_is_refused(airsum, run, "task.model has different content", task__model="tanh.pt")


def test_a_sweep_resumes_only_on_the_same_data(airsum):
    for name in ("first", "second"):
        write_table(airsum.working_directory / f"{name}.csv", 1)
    run = airsum("sweep", link="model", rounds=5, trials=2,
                 sweep__task__data="first.csv,second.csv")
    journal = run.directory / "trials.bin"
    journal.write_bytes(journal.read_bytes()[:-10])
    write_table(airsum.working_directory / "second.csv", 2)
    assert "has different content" in airsum("sweep", "--resume", directory=run.directory,
                                             exit_code=2).stderr
    write_table(airsum.working_directory / "second.csv", 1)
    assert airsum("sweep", "--resume", directory=run.directory).warnings == {}


@pytest.mark.parametrize("format_version, codes", [(1, {"unverified_data"}), (2, set())])
def test_a_stored_checkpoint_with_data_resumes(airsum, format_version, codes):
    """Its scheme, tci on loopback, has state that format 2 changed."""
    directory = airsum.make_output_path()
    shutil.copytree(airsum.root / "tests" / "data" / f"table-run-format-{format_version}",
                    directory)
    _, *stored_rows = (directory / "rounds.csv").read_text().splitlines()
    run = airsum("run", "--resume", directory=directory)
    _, *rows = (directory / "rounds.csv").read_text().splitlines()
    # The migration appends five empty columns.
    assert rows[:len(stored_rows)] == [row + ",,,,," for row in stored_rows]
    assert run.summary["device_rounds"] == [200] * 3 and run.summary["gap"] < 1e-2
    assert set(run.warnings) == codes
