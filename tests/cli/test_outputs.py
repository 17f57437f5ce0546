"""What --output may replace."""

import numpy as np
import pytest


def read_tree(directory):
    return {path: path.read_bytes() for path in directory.rglob("*") if path.is_file()}


@pytest.fixture
def recorded(airsum, rng):
    np.save(airsum.working_directory / "x.npy", rng.normal(size=(2, 100)))
    np.save(airsum.working_directory / "table.npy", rng.normal(size=(10, 3)))
    (airsum.working_directory / "keep.toml").write_text('link = "model"\ntask.data = "table.npy"\n')
    (airsum.working_directory / "notes.npy").write_text("not an array")
    (airsum.working_directory / "link.npy").symlink_to("run/model.npy")
    return airsum("run", rounds=2, record__iq=True, directory=airsum.working_directory / "run")


@pytest.mark.parametrize("output, message", [
    ("keep.toml", "it is the input"), ("x.npy", "it is the input"),
    ("table.npy", "it is the input"), ("notes.npy", "not a NumPy array"),
    ("run/model.npy", "a record of the run"), ("link.npy", "a record of the run"),
    ("run/devices.csv", "a record of the run"), ("new/summary.json", "a record of the run")])
def test_aggregate_replaces_no_other_file(airsum, recorded, output, message):
    before = read_tree(airsum.working_directory)
    assert message in airsum.run_command("aggregate", "keep.toml", "--input=x.npy", "--out=new",
                                         f"--output={output}", exit_code=2).stderr
    assert read_tree(airsum.working_directory) == before


@pytest.mark.parametrize("output", ["run/rounds.csv", "run/model.npy", "keep.toml",
                                    "run/trial1-round000001.sigmf-data"])
def test_replay_replaces_no_other_file(airsum, recorded, output):
    before = read_tree(airsum.working_directory)
    airsum.run_command("replay", "run", f"--output={output}", exit_code=2)
    assert read_tree(airsum.working_directory) == before


def test_calibrate_replaces_no_record(airsum):
    record = airsum("calibrate", "--output=bench.json", devices=1).directory / "calibration.json"
    assert "a record of the run" in airsum("calibrate", f"--output={record}", exit_code=2).stderr


@pytest.mark.parametrize("command", [["aggregate", "--input=x.npy"], ["replay", "run"]])
@pytest.mark.parametrize("mode", [0o600, 0o664])
def test_an_earlier_array_is_replaced_and_keeps_its_mode(airsum, recorded, command, mode):
    output = recorded.directory / "means.npy"
    np.save(output, np.zeros(3))
    output.chmod(mode)
    airsum.run_command(*command, f"--output={output}")
    assert np.load(output).size > 3 and output.stat().st_mode & 0o777 == mode
