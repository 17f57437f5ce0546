"""A user's tables, CIFAR-10's format, and the script that fetches data."""

import gzip
import os
import subprocess

import numpy as np
import pytest


@pytest.fixture
def rows(rng):
    features = rng.normal(size=(200, 3)).round(4) * [1, 1000, 1]
    return np.column_stack([features, features[:, 0] + features[:, 1] / 1000 > 0]).astype("f4")


def format_lines(rows, separator=",", names=("no", "yes")):
    return [separator.join([*(f"{x:.4f}" for x in row[:3]), names[int(row[3])]]) for row in rows]


def train(airsum, content, name="t.csv", **settings):
    (airsum.working_directory /
     name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return airsum("run", **{"task__name": "softmax", "task__data": name, "link": "model",
                            "devices": 2, "rounds": 40, **settings})


TABLE_VARIANTS = {
    "header":
    lambda r: "\n".join(["a,b,c,kind", *format_lines(r)]), "windows":
    lambda r: ("\r\n".join(format_lines(r)) + "\r\n\r\n").encode("utf-8-sig"), "german":
    lambda r: "\n".join(["sep=;", "a;b;c;kind", *format_lines(r, ";")]).replace(".", ","), "tabs":
    lambda r: "\r".join(format_lines(r, "\t")), "titled":
    lambda r: "\n".join(["Export,2027,,", ",,,", "a,b,c,kind,", *format_lines(r)]), "spaced":
    lambda r: "\n\n".join(
        format_lines(r[:100], " , ") + format_lines(r[100:], ",", ['"No"', "YES"])), "pandas":
    lambda r: "\n".join([",0,1,2,3", *(f"{n},{x}" for n, x in enumerate(format_lines(r)))]), }


@pytest.mark.parametrize("variant", TABLE_VARIANTS)
def test_table_formatting_does_not_matter(airsum, rows, variant):
    clean = train(airsum, "\n".join(format_lines(rows)))
    assert clean.summary["accuracy"] > 0.9
    assert train(airsum, TABLE_VARIANTS[variant](rows)).read_table() == clean.read_table()


def test_the_label_may_be_any_column_of_a_table_or_array(airsum, rows):
    clean = train(airsum, "\n".join(format_lines(rows))).read_column("loss")
    moved = ["Kind,a,b,c", *(",".join(np.roll(line.split(","), 1)) for line in format_lines(rows))]
    np.testing.assert_array_equal(
        train(airsum, "\n".join(moved), task__label="kind").read_column("loss"), clean)
    np.save(airsum.working_directory / "a.npy", np.roll(rows, 1, axis=1))
    array = train(airsum, (airsum.working_directory / "a.npy").read_bytes(), "t.npy", task__label=1)
    np.testing.assert_allclose(array.read_column("loss"), clean, rtol=1e-3)


def test_the_regression_fits_a_table(airsum, rows):
    inputs = rows[:, :3]
    text = "\n".join(",".join(map(str, [*x, 2 * x[0] + 5])) for x in inputs)
    run = train(airsum, text, task__name="regression", power__scheme="ideal")
    np.testing.assert_allclose(np.load(run.directory / "model.npy"),
                               [2 * inputs[:, 0].std(), 0, 0, 2 * inputs[:, 0].mean() + 5],
                               atol=1e-3)


@pytest.mark.parametrize("corrupt, message",
                         [(lambda t: [*t, "1,2,3,no,4"], "row 201 has 5"),
                          (lambda t: ["1,2,no", *t], "row 1 has 3"),
                          (lambda t: ["x,2,3,no", *t], "in row 1, column 1"),
                          (lambda t: [*t, "Total,5"], "row 201"),
                          (lambda t: [*t, "1,inf,3,no"], "contains 'inf'"),
                          (lambda t: [*t, '"1,234",2,3,no'], "commas"),
                          (lambda t: ["1,234;2;no", "2,345;2;yes"] * 5, "thousands separator"),
                          (lambda t: t[:3], "at least 5 rows"),
                          (lambda t: ["a,b"], "at least 5 rows"), (lambda t: ["\0"], "UTF-8")])
def test_a_malformed_table_is_refused(airsum, rows, corrupt, message):
    assert message in train(airsum, "\n".join(corrupt(format_lines(rows))), exit_code=2).stderr


def test_cifar_batches(airsum):
    def make_records(labels):
        return b"".join(bytes([n]) + bytes(300 * n) + b"\xff" * (3072 - 300 * n) for n in labels)

    (airsum.working_directory / "data_batch_1.bin").write_bytes(make_records(range(5)))
    (airsum.working_directory / "data_batch_2.bin").write_bytes(make_records(range(5, 10)))
    (airsum.working_directory / "test_batch.bin").write_bytes(make_records(range(10)))
    settings = {"task__name": "softmax", "task__data": ".", "devices": 1, "power__scheme": "ideal",
                "optimizer__rate": 0.005}
    assert airsum("run", **settings).summary["accuracy"] == 1
    (airsum.working_directory / "data_batch_2.bin").write_bytes(make_records(range(5, 10))[:-1])
    assert "whole records" in airsum("run", **settings, exit_code=2).stderr


def test_a_download_with_the_wrong_content_is_not_kept(airsum):
    (airsum.working_directory / "t10k-labels-idx1-ubyte.gz").write_bytes(gzip.compress(b"other"))
    (airsum.working_directory / "cifar-10-binary.tar.gz").write_bytes(b"other")
    for name in ("mnist", "cifar-10"):
        fetch = subprocess.run([airsum.root / "scripts" / "fetch-data.sh", name, "data"],
                               env={**os.environ, "MIRROR": airsum.working_directory.as_uri()},
                               cwd=airsum.working_directory, text=True, capture_output=True)
        assert fetch.returncode == 1 and "published content" in fetch.stderr
    assert not list((airsum.working_directory / "data").iterdir())
