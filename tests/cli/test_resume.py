import json
import re
import shutil
import signal
import subprocess

import pytest

# Time-varying fading and gain control make a round depend on all before it.
SETTINGS = {"rounds": 600, "devices": 3, "channel__snr_db": 45, "channel__doppler_hz": 2,
            "optimizer__name": "adam", "record__devices": True, "record__checkpoint_s": 0,
            "task__features": 300, "task__samples": 600, "task__evaluate_every": 7}


def read_records(run):
    files = run.read_files()
    del files["config.toml"]
    files["summary.json"] = {**json.loads(files["summary.json"]), "wall_time_s": 0}
    return files


def replace_in_rounds(run, old, new):
    table = run.directory / "rounds.csv"
    table.write_bytes(table.read_bytes().replace(old, new, 1))


def stop_and_resume_twice(airsum, settings, stop_signal, exit_code):
    """Returns the second resumption, or None if the run finished before it was stopped."""
    run = airsum.start("run", **settings)
    table, checkpoint = run.directory / "rounds.csv", run.directory / "checkpoint.bin"
    size = 0
    for _ in range(2):
        run.wait_until(lambda: run.process.poll() == 0 or (
            checkpoint.exists() and table.stat().st_size > size + 5000), "further rounds")
        run.process.send_signal(stop_signal)
        if run.process.wait() == 0 or not checkpoint.exists():
            return None
        size = run.wait_for_exit(exit_code).directory.joinpath("rounds.csv").stat().st_size
        # A run that started again, and did not resume, would overwrite this mark.
        replace_in_rounds(run, b"\n1,1,", b"\n1,X,")
        run = airsum.start("run", "--resume", directory=run.directory)
    return run


@pytest.mark.parametrize("stop_signal, exit_code", [(signal.SIGKILL, -9), (signal.SIGINT, 1)])
@pytest.mark.parametrize("settings", [
    {}, {"trials": 5, "rounds": 150}, {"link": "model", "rounds": 15_000},
    {"power__scheme": "gcads"},
    {"interference__kind": "wifi", "interference__inr_db": 0, "channel__profile": "tdl-a",
     "rounds": 200},
    {"clock__source": "free", "downlink": "air", "rounds": 120},
    {"csi__source": "reciprocity", "timer__scheme": "backoff", "channel__doppler_hz": 0}])
def test_a_resumed_run_equals_an_uninterrupted_one(airsum, settings, stop_signal, exit_code):
    settings = {**SETTINGS, **settings}
    # A run can end before its signal arrives, and is then repeated with more rounds.
    while not (run := stop_and_resume_twice(airsum, settings, stop_signal, exit_code)):
        settings["rounds"] *= 2
        assert airsum.run_count < 5
    assert b"\n1,X," in run.wait_for_exit().read_files()["rounds.csv"]
    replace_in_rounds(run, b"\n1,X,", b"\n1,1,")
    airsum.run_command("report", run.directory)
    assert read_records(run) == read_records(airsum("run", **settings))


def test_a_full_disk_stops_the_run_and_loses_nothing(airsum, unshare):
    (airsum.working_directory / "disk").mkdir()
    settings = [f"--set={key.replace('__', '.')}={value}" for key, value in SETTINGS.items()]
    script = 'mount -t tmpfs -o size=120k none disk; "$@"; echo "status $?"; cp -r disk/run saved'
    output = subprocess.run([*unshare("-m"), "sh", "-c", script, "sh", airsum.program, "run",
                             "--out=disk/run", *settings], cwd=airsum.working_directory, text=True,
                            capture_output=True)
    assert "status 1" in output.stdout
    assert "cannot write disk/run/" in output.stderr and "No space left" in output.stderr
    assert (airsum.working_directory / "saved" / "rounds.csv").read_text().endswith("\n")
    assert (airsum.working_directory / "saved" / "checkpoint.bin").exists()
    resumed = airsum("run", "--resume", directory=airsum.working_directory / "saved")
    assert read_records(resumed) == read_records(airsum("run", **SETTINGS))


@pytest.fixture
def stopped(airsum):
    return airsum.start("run", rounds=10_000_000).wait_for_rounds(5).wait_for_exit(1, signal.SIGINT)


def test_a_run_resumes_only_with_its_own_settings(airsum, stopped):
    before = read_records(stopped)
    refused = airsum("run", "--resume", directory=stopped.directory, channel__snr_db=3, exit_code=2)
    assert "channel.snr_db" in refused.stderr
    assert read_records(stopped) == before


@pytest.mark.parametrize("name, corrupt, message", [
    ("checkpoint.bin", lambda data: data[:-9], "CRC-32 mismatch"),
    ("checkpoint.bin", lambda data: data[:40] + bytes([data[40] ^ 1]) + data[41:],
     "CRC-32 mismatch"),
    ("checkpoint.bin", lambda data: data[:18] + b"\x7f" + data[19:], "a later release"),
    ("checkpoint.bin", lambda data: b"", "not a checkpoint"),
    ("rounds.csv", lambda data: data[:200], "shorter than at the checkpoint"), ])
def test_a_corrupt_directory_is_refused_and_unchanged(airsum, stopped, name, corrupt, message):
    (stopped.directory / name).write_bytes(corrupt((stopped.directory / name).read_bytes()))
    before = read_records(stopped)
    assert message in airsum("run", "--resume", directory=stopped.directory, exit_code=2).stderr
    assert read_records(stopped) == before


def test_a_running_or_ended_run_is_not_resumed(airsum):
    running = airsum.start("run", rounds=10_000_000).wait_for_rounds(1)
    assert "still using" in airsum("run", "--resume", directory=running.directory,
                                   exit_code=2).stderr
    ended = airsum("run")
    assert "has ended" in airsum("run", "--resume", directory=ended.directory, exit_code=2).stderr


def test_resume_defaults_to_the_newest_run(airsum):
    assert "no run named" in airsum.run_command("run", "--resume", exit_code=2).stderr
    for rounds in (3, 4):
        airsum.run_command("run", f"--set=rounds={rounds}")
    for path in airsum.working_directory.glob("runs/*/summary.json"):
        path.unlink()
    assert "4 completed" in airsum.run_command("run", "--resume").stdout


def test_a_checkpoint_of_format_1_still_opens(airsum):
    directory = airsum.make_output_path()
    shutil.copytree(airsum.root / "tests" / "data" / "run-format-1", directory)
    assert "equal the recorded" in airsum.run_command("replay", directory).stdout
    run = airsum("run", "--resume", directory=directory)
    assert run.summary["rounds_completed"] == 40 and run.summary["gap"] < 1e-2


@pytest.mark.parametrize("name", [
    "run-format-1", "failures-run-format-2", "failures-run-format-3"])
def test_stored_rounds_migrate_to_the_current_header(airsum, name):
    source = airsum.root / "tests" / "data" / name
    directory = shutil.copytree(source, airsum.make_output_path())
    airsum.run_command("report", directory)
    stored_header, *stored_rows = (source / "rounds.csv").read_text().splitlines()
    migrated = airsum("run", "--resume", directory=directory).read_files()["rounds.csv"]
    header, *rows = migrated.decode().splitlines()
    assert header == stored_header + (
        ",estimated_nmse_db,retransmitted_fraction,failure_codes,doppler_hz,excluded_devices")
    assert rows[:len(stored_rows)] == [row + ",,,,," for row in stored_rows]
    assert [int(row.split(",")[1]) for row in rows] == list(range(1, len(rows) + 1))
    # This is the state after a kill between the migration and the next checkpoint.
    shutil.copy(source / "checkpoint.bin", directory)
    assert airsum("run", "--resume", directory=directory).read_files()["rounds.csv"] == migrated


@pytest.mark.parametrize("corrupt, message", [
    (lambda data: data[:-5], "shorter than at the checkpoint"),
    (lambda data: data.replace(b"gap", b"gaq"), "header")])
def test_corrupt_stored_rounds_are_not_migrated(airsum, corrupt, message):
    directory = shutil.copytree(airsum.root / "tests" / "data" / "run-format-1",
                                airsum.make_output_path())
    contents = corrupt((directory / "rounds.csv").read_bytes())
    (directory / "rounds.csv").write_bytes(contents)
    assert message in airsum("run", "--resume", directory=directory, exit_code=2).stderr
    assert (directory / "rounds.csv").read_bytes() == contents


@pytest.mark.parametrize("format_version", [2, 3])
def test_stored_failures_resume_with_their_codes(airsum, format_version):
    """Format 2 keys failures by message, and format 3 by code."""
    directory = shutil.copytree(
        airsum.root / "tests" / "data" / f"failures-run-format-{format_version}",
        airsum.make_output_path())
    summary = airsum("run", "--resume", directory=directory).summary
    assert summary["rounds_completed"] == 100
    assert {(failure["node"], failure["code"]) for failure in summary["failures"]} >= {
        (1, "missed_grant"), (2, "check_failed"), (2, "phase_error")}
    assert sorted(summary["damage"].values()) == sorted(
        failure["count"] for failure in summary["failures"])


def test_a_checkpoint_of_format_4_keeps_estimates_and_exclusions(airsum):
    directory = shutil.copytree(airsum.root / "tests" / "data" / "exclusions-run-format-4",
                                airsum.make_output_path())
    stored = (directory / "rounds.csv").read_text()
    run = airsum("run", "--resume", directory=directory)
    assert (directory / "rounds.csv").read_text().startswith(stored)
    assert "device 3 from 41 rounds" in run.warnings["excluded_devices"]
    assert run.summary["estimated_nmse_db"] == sorted(run.read_column("estimated_nmse_db"))[20]


def test_every_failure_code_is_documented(airsum):
    source = (airsum.root / "src" / "protocol" / "failure.cpp").read_text()
    manual = (airsum.root / "docs" / "run-directory.md").read_text()
    codes = re.findall(r'\.code = "(\w+)"', source)[1:]
    assert len(codes) > 20 and [code for code in codes if f"`{code}`" not in manual] == []
