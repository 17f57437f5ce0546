import numpy as np
import pytest


@pytest.mark.parametrize("typed_key, expected_key", [
    ("chanel.snr_db", "channel.snr_db"), ("channel.snr", "channel.snr_db"), ("ronuds", "rounds"),
    ("snr_db", "channel.snr_db"), ("task.rounds", "rounds"), ("power.sheme", "power.scheme"),
    ("learning_rate", "optimizer.rate"), ("snr", "channel.snr_db"), ("lr", "optimizer.rate"),
    ("batch_size", "task.batch"), ("num_clients", "devices"), ("iid", "task.partition"),
])
def test_misspelt_key(airsum, typed_key, expected_key):
    run = airsum("run", f"--set={typed_key}=1", exit_code=2)
    assert f"'{typed_key}'" in run.stderr and f"did you mean '{expected_key}'" in run.stderr
    assert not run.directory.exists()


@pytest.mark.parametrize("pair, message", [("rounds=0", "from 1 to"), ("rounds=2.5", "integer"),
                                           ("devices=65", "at most 64"),
                                           ("channel.snr_db=nan", "number from"),
                                           ("channel.snr_db=20dB", "'20dB'"),
                                           ("link=radio", "loopback, model"),
                                           ("timer.scheme=ideal", "only on link"),
                                           ("record.devices=maybe", "true or false"),
                                           ("rounds", "KEY=VALUE"),
                                           ("task.partition=dirichlet", "requires class labels"),
                                           ("task.samples=3", "exceeds the 3 training samples"),
                                           ("channel.distance_m=1e6", "SNR"),
                                           ("channel.delay_spread_ns=5e4", "too long"), ])
def test_bad_value(airsum, pair, message):
    run = airsum("run", "--set", pair, exit_code=2)
    assert message in run.stderr
    assert not run.directory.exists()


@pytest.mark.parametrize("text, message", [
    ("rounds = 3\n[channel]\nsnr_bd = 3\n", "c.toml:3: unknown setting 'channel.snr_bd'"),
    ("rounds = 3\nlink = \"mod", "c.toml:2"), ("link = model\n", "quotes"),
    ("rounds = [1, 2]\n", "list"), ("rounds = 1\nROUNDS = 2\n", "twice"),
    ("#" * 70_000, "64 KiB"), ("a." * 5000 + "a = 1", "dots"),
], ids=range(7))
def test_bad_settings_file(airsum, text, message):
    (airsum.working_directory / "c.toml").write_text(text)
    assert message in airsum("run", "c.toml", exit_code=2).stderr


def test_settings_file_formatting_does_not_matter(airsum):
    clean = airsum("run", rounds=3, link="model", power__scheme="cda-a", channel__snr_db=7)
    (airsum.working_directory / "c.toml").write_bytes(
        b'\xef\xbb\xbf\r\nRounds = 3.0\r\n\r\nLINK = "Model" # fast\r\n[Power]\r\n'
        b"scheme = 'CDA_A'\r\n[channel]\r\n\tsnr-db = \"+7\"")
    assert airsum("run", "c.toml").read_table() == clean.read_table()


def test_missing_files(airsum):
    assert "nowhere.toml: No such file" in airsum("run", "nowhere.toml", exit_code=2).stderr
    assert "x.npy: No such file" in airsum.aggregate(exit_code=2).stderr
    assert "nowhere" in airsum("run", task__name="softmax", task__data="nowhere",
                               exit_code=2).stderr


@pytest.mark.parametrize("arguments", [[], ["fly"], ["run", "--fast"], ["aggregate"]])
def test_bad_command_line(airsum, arguments):
    assert airsum.run_command(*arguments, exit_code=2).stderr


def make_rows_with(value, order="C"):
    rows = np.ones((3, 5), order=order)
    rows[2, 1] = value
    return rows


@pytest.mark.parametrize("rows, message", [
    (make_rows_with(np.nan), "[2, 1] is NaN"), (make_rows_with(-np.inf, "F"), "[2, 1] is -inf"),
    (make_rows_with(np.nan).astype(np.float32), "NaN"), (make_rows_with(1e200), "at most 1e30"),
    (np.full((2, 2), 1e-200), "1e-30"), (np.ones(5), "shape is (5)"),
    (np.ones((2, 3, 4)), "shape is (2, 3, 4)"), (np.ones((0, 4)), "shape is (0, 4)"),
    (np.ones((65, 2)), "64 rows"), (np.ones((2, 2), int), "dtype is '<i8'"),
    (np.ones((2, 2), complex), "dtype"), (np.ones((2, 2), [("a", "<f4")]), "dtype"),
])
def test_bad_array(airsum, rows, message):
    run = airsum.aggregate(rows, exit_code=2)
    assert message in run.stderr
    assert not run.directory.exists() and not (airsum.working_directory / "mean.npy").exists()


def test_array_truncated_at_any_offset(airsum):
    np.save(airsum.working_directory / "x.npy", np.ones((2, 3)))
    content = (airsum.working_directory / "x.npy").read_bytes()
    for length in [6, 9, 11, 60, 128, len(content) - 1]:
        (airsum.working_directory / "x.npy").write_bytes(content[:length])
        assert "truncated" in airsum.aggregate(exit_code=2).stderr
    (airsum.working_directory / "x.npy").write_text("1,2,3\n4,5,6\n")
    assert "not a NumPy" in airsum.aggregate(exit_code=2).stderr


def test_output_is_validated_before_aggregation(airsum):
    np.save(airsum.working_directory / "x.npy", np.ones((2, 3)))
    for output, message in [("x.npy", "the input"), ("no/such.npy", "No such"), (".", "a file")]:
        run = airsum("aggregate", "--input=x.npy", f"--output={output}", exit_code=2)
        assert message in run.stderr and not run.directory.exists()
    airsum.run_command("aggregate", "--input=x.npy", "--output=new/mean.npy", "--out=new/")
    assert np.load(airsum.working_directory / "new" / "mean.npy").shape == (3,)


def test_an_earlier_run_is_never_overwritten(airsum):
    first = airsum("run", rounds=2)
    before = {path: path.read_bytes() for path in first.directory.iterdir()}
    assert "already exists" in airsum.run_command("run", "--out", first.directory,
                                                  exit_code=2).stderr
    assert before == {path: path.read_bytes() for path in first.directory.iterdir()}
    for _ in range(3):
        airsum.run_command("run", "--set=rounds=1")
    assert len(list((airsum.working_directory / "runs").iterdir())) == 3


def test_the_reference_page_is_current(airsum):
    assert airsum.run_command("settings").stdout == (airsum.root / "docs" /
                                                     "settings.md").read_text()
