"""The tutorials, the examples, `init`, the help and the package."""

import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from conftest import PACKAGE, PROGRAM, ROOT

EXAMPLES = sorted((ROOT / "examples").rglob("*.toml"))
TEMPLATES = [
    "loopback", "model", "virtual-lab", "no-cables",
    *(path.stem for path in EXAMPLES if path.parent.name == "benches")]

# The tutorials' runs get fewer rounds and devices, and slow motion so that a busy host is not late.
SHORTENING_WRAPPER = """
airsum() {
  case $1 in
    init) "$AIRSUM" "$@" ;;
    *) "$AIRSUM" "$@" --set={rounds=12,devices=2,emulator.slow_motion=2,radio.lead_ms=8} ;;
  esac
}
"""


def run_checked(working_directory, *command, **environment):
    process = subprocess.run(list(map(str, command)), cwd=working_directory, text=True,
                             capture_output=True, env={**os.environ, **environment})
    assert process.returncode == 0, process.stdout + process.stderr
    return process.stdout


@pytest.mark.heavy
@pytest.mark.parametrize("name, report_count",
                         [("1-first-run", 3), ("2-virtual-lab", 3), ("3-your-own", 1)])
def test_a_tutorial_runs(tmp_path, name, report_count):
    text = (ROOT / "docs" / "tutorials" / f"{name}.md").read_text()
    shell, python = ("".join(re.findall(f"```{kind}\n(.*?)```", text, re.S))
                     for kind in ("sh", "python"))
    run_checked(tmp_path, "bash", "-ec", SHORTENING_WRAPPER + shell, AIRSUM=PROGRAM)
    if python:
        pytest.importorskip("torch")
        lines = run_checked(tmp_path, sys.executable, "-c", python, PYTHONPATH=str(PACKAGE)).split()
        assert float(lines[1]) < float(lines[0])
    assert len(list(tmp_path.glob("runs/*/report.html"))) == report_count


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_loads(airsum, path):
    """Data is read only after all settings are validated, and no radio opens before that."""
    command = "sweep" if "sweep" in tomllib.loads(path.read_text()) else "run"
    run = airsum(command, path, task__data="absent.csv", radio__frequency_hz=2.45e9,
                 radio__tx_gain_db=10, exit_code=2)
    assert "absent.csv" in run.stderr


@pytest.mark.parametrize("template", TEMPLATES)
def test_init_explains_an_example_and_changes_nothing(airsum, template):
    airsum.run_command("init", template.upper())
    text = (airsum.working_directory / "airsum.toml").read_text()
    stem = {"loopback": "fashion-mnist", "model": "paper-regression"}.get(template, template)
    example = next(path for path in EXAMPLES if path.stem == stem)
    assert {key: value for key,
            value in tomllib.loads(text).items() if value} == tomllib.loads(example.read_text())
    assert "# Communication rounds in a trial. Takes an integer" in text
    assert "is not overwritten" in airsum.run_command("init", exit_code=2).stderr
    (airsum.working_directory / "all.toml").write_text(re.sub(r"(?m)^# (\w+ = \S+)$", r"\1", text))
    assert "absent.csv" in airsum("run", "all.toml", task__data="absent.csv", exit_code=2,
                                  radio__frequency_hz=2.45e9, radio__tx_gain_db=10).stderr


def test_each_command_has_an_example_and_is_documented(airsum):
    commands = re.findall(r"(?m)^  (\w+) {3,}", airsum.run_command("--help").stdout)
    assert len(commands) > 12
    for command in commands:
        assert f"Example:\n  airsum {command} " in airsum.run_command(command, "--help").stdout
        assert f"`airsum {command}" in (ROOT / "docs" / "commands.md").read_text()


@pytest.mark.heavy
def test_the_debian_package_works_wherever_it_is_unpacked(tmp_path):
    run_checked(tmp_path, "cpack", "--config",
                Path(PROGRAM).parent / "CPackConfig.cmake", "-B", ".")
    shutil.rmtree(tmp_path / "_CPack_Packages")
    package, = tmp_path.glob("*.deb")
    assert "libuhd" in run_checked(tmp_path, "dpkg-deb", "--field", package, "Depends")
    run_checked(tmp_path, "dpkg-deb", "--extract", package, "root")
    prefix = tmp_path / "root" / "usr"
    examples = prefix / "share" / "airsum" / "examples"
    assert "3 completed" in run_checked(
        tmp_path, prefix / "bin" / "airsum-lab", examples / "virtual-lab.toml", "--set=rounds=3",
        "--set=emulator.slow_motion=4", "--set=radio.lead_ms=8",
        f"--set=emulator.air=deb-{os.getpid()}",
        "--set=backhaul.address=ipc://backhaul", AIRSUM="")
    run_checked(tmp_path, "cmake", "-S", examples / "cpp", "-B", "own", "-GNinja",
                f"-DCMAKE_PREFIX_PATH={prefix}")
    run_checked(tmp_path, "cmake", "--build", "own")
    assert re.search(r"arrived as 2\.[3-6]", run_checked(tmp_path, "own/average"))
    pytest.importorskip("torch")
    output = run_checked(tmp_path, sys.executable, examples / "python" / "train.py", 40,
                         PYTHONPATH=str(next(prefix.glob("lib/python*/dist-packages"))))
    assert float(re.search(r"accuracy ([\d.]+)%", output)[1]) > 60
