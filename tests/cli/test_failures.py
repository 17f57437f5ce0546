"""How a run ends on a fault, a signal or a lost console."""

import os
import re
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from conftest import CommandResult, format_set_options

LONG_GRADIENT = {"task__local_steps": 100_000, "task__batch": 1_000_000, "optimizer__rate": 1e-9}

# Fails pthread_create as RLIMIT_NPROC does, which does not apply to root.
THREAD_LIMIT_SOURCE = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/stat.h>
int pthread_create(pthread_t* id, const pthread_attr_t* options, void* (*body)(void*), void* data) {
  struct stat tasks;
  if (stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink - 2 >= atoi(getenv("THREAD_LIMIT")))
    return EAGAIN;
  return ((typeof(&pthread_create))dlsym(RTLD_NEXT, "pthread_create"))(id, options, body, data);
}
"""


def assert_records_are_complete(run, status):
    assert run.summary["status"] == status
    assert (run.directory / "report.html").exists()
    assert (run.directory / "checkpoint.bin").exists() == (status != "finished")


@pytest.fixture
def script_task(airsum, torch, rng):
    """A table with one outlier, and a function that saves a model for it."""
    rows = np.c_[rng.normal(size=(200, 2)), np.arange(200) % 2]
    rows[7, 0] = 1000
    np.save(airsum.working_directory / "table.npy", rows)

    def save_model(module):
        torch.jit.script(module).save(str(airsum.working_directory / "net.pt"))
        return {"task__name": "torchscript", "task__model": "net.pt", "task__data": "table.npy",
                "task__partition": "even"}
    return save_model


@pytest.mark.heavy
@pytest.mark.parametrize("link", [{"link": "loopback"}, {"downlink": "air"}])
def test_an_exception_in_a_device_fails_the_run(airsum, uhd_settings, torch, script_task, link):
    task = script_task(torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.BatchNorm1d(2)))
    run = airsum("run", **{**uhd_settings, **task, **link, "task__batch": 1}, exit_code=1)
    assert re.search(r"device \d cannot compute its gradient in round 1: .*more than 1 value",
                     run.stderr)
    assert_records_are_complete(run, "failed")


@pytest.mark.heavy
def test_a_non_finite_gradient_names_its_device(airsum, uhd_settings, torch, script_task,
                                                make_testbed):
    class FailsOnOutlier(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.Linear(2, 2)

        def forward(self, x):
            return self.linear(x) * torch.sqrt(5 - x[:, :1]) if self.training else self.linear(x)

    task = {**script_task(FailsOnOutlier()), "rounds": 1000}
    run = airsum("run", **{**uhd_settings, **task, "link": "loopback"}, exit_code=1)
    reason = run.summary["reason"]
    match = re.match(r"the gradient of device [12] is not finite in round (\d+)", reason)
    assert match and int(match[1]) == len(run.read_table()) + 1
    assert_records_are_complete(run, "failed")
    assert np.isfinite(np.load(run.directory / "model.npy")).all()
    assert reason in airsum("run", "--resume", directory=run.directory, exit_code=1).stderr
    multi_trial = airsum("run", **{**uhd_settings, **task, "link": "model", "trials": 2},
                         exit_code=1)
    assert multi_trial.summary["trials_diverged"] == 2 and reason in multi_trial.stderr

    testbed = make_testbed(**task)
    for device_id in (1, 2):
        testbed.start_device(device_id)
    server = testbed.start_server().wait_for_exit(1)
    assert server.summary["reason"] == reason
    assert_records_are_complete(server, "failed")


@pytest.mark.heavy
@pytest.mark.parametrize("limit, settings", [
    *((limit, {"link": "model", "task__name": "softmax", "threads": 6}) for limit in (1, 2, 4)),
    *((limit, {}) for limit in (1, 2, 6, 11))])
def test_a_failed_thread_start_is_an_error(airsum, uhd_settings, limit, settings):
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-", "-o", "limit.so"],
                   cwd=airsum.working_directory, input=THREAD_LIMIT_SOURCE, text=True, check=True)
    program = ["env", "LD_PRELOAD=./limit.so", f"THREAD_LIMIT={limit}", airsum.program]
    run = airsum.start("run", program=program, **{**uhd_settings, **settings}).wait_for_exit(1)
    assert "cannot start thread" in run.stderr


@pytest.mark.parametrize("settings", [
    LONG_GRADIENT, {**LONG_GRADIENT, "downlink": "air"},
    pytest.param({"task__name": "softmax", "channel__snr_db": -15, "channel__fading": "none",
                  "ris__elements": 1024, "ris__group": 1, "devices": 64}, marks=pytest.mark.heavy)])
def test_sigterm_ends_a_long_round_and_a_duplicate_is_ignored(airsum, settings):
    """None of these rounds would end within the test's timeout."""
    run = airsum.start("run", **settings)
    status_path = Path(f"/proc/{run.process.pid}/status")
    run.wait_until(
        lambda: int(re.search(r"SigCgt:\s*(\w+)", status_path.read_text())[1], 16) >> signal.SIGTERM
        - 1 & 1, "the signal handler")
    run.process.send_signal(signal.SIGTERM)
    time.sleep(0.05)
    run.wait_for_exit(1, signal.SIGTERM)
    assert run.summary["rounds_completed"] == run.summary["rounds_dropped"] == 0
    assert_records_are_complete(run, "interrupted")


@pytest.mark.heavy
def test_a_round_cancelled_by_a_signal_is_repeated_exactly(airsum):
    settings = {"rounds": 2, "devices": 16, "channel__snr_db": -5, "ris__elements": 256,
                "record__checkpoint_s": 0, "threads": 1}
    run = airsum.start("run", **settings).wait_for_rounds(1)
    # The request expires while the process is suspended, whatever the host's speed.
    run.process.send_signal(signal.SIGTERM)
    time.sleep(0.01)
    run.process.send_signal(signal.SIGSTOP)
    time.sleep(0.6)
    run.wait_for_exit(1, signal.SIGCONT)
    assert run.summary["reason"] == "interrupted after round 1"
    assert airsum("run", "--resume",
                  directory=run.directory).read_table() == airsum("run", **settings).read_table()


@pytest.mark.parametrize("command", ["run", "sweep"])
@pytest.mark.parametrize("redirection", ["", ">&- 2>&-"])
def test_a_closed_output_loses_no_records(airsum, command, redirection):
    reader, writer = os.pipe()
    os.close(reader)
    process = subprocess.run(["sh", "-c", f'exec "$@" {redirection}', "sh", airsum.program, command,
                              *format_set_options({"rounds": 3, "power__epsilon": 2}), "--out=out"],
                             cwd=airsum.working_directory, stdout=writer, stderr=writer)
    os.close(writer)
    assert process.returncode == 0
    run = CommandResult(process, airsum.working_directory / "out")
    assert_records_are_complete(run, "finished")
    assert len(run.read_table("rounds.csv" if command == "run" else "curves.csv")) == 3


@pytest.mark.parametrize("command", ["run", "sweep"])
def test_a_run_that_was_killed_at_its_start_is_not_misreported(airsum, command):
    directory = airsum.working_directory / "killed"
    directory.mkdir()
    for _ in ("no config.toml", "an empty one"):
        run = airsum(command, "--resume", directory=directory, exit_code=2)
        assert "no run has started there" in run.stderr
        (directory / "config.toml").touch()


def test_a_sweep_that_was_killed_before_its_journal_resumes(airsum):
    complete = airsum("sweep", link="model", rounds=3, sweep__devices="2,3")
    expected = complete.read_table("results.csv")
    for path in complete.directory.iterdir():
        if path.name != "config.toml":
            path.unlink()
    assert airsum("sweep", "--resume",
                  directory=complete.directory).read_table("results.csv") == expected


def test_a_kill_while_writing_leaves_no_partial_file(airsum):
    """The file size limit kills the process in the middle of its output."""
    np.save(airsum.working_directory / "x.npy", np.ones((2, 100_000)))
    process = subprocess.run(["prlimit", "--fsize=200000", "--core=0", airsum.program, "aggregate",
                              "--input=x.npy", "--output=mean.npy", "--set=link=model"],
                             cwd=airsum.working_directory)
    assert process.returncode == -signal.SIGXFSZ
    assert not list(airsum.working_directory.rglob("mean.npy*")) + list(
        airsum.working_directory.rglob("*.partial"))
