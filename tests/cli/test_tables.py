"""Tables with text, gaps, large offsets and unusual headers."""

import json

import numpy as np
import pytest

ROW_COUNT = 300


def train(airsum, rows, header=None, **settings):
    lines = [",".join(map(str, row)) for row in ([header] if header else []) + list(rows)]
    (airsum.working_directory / "t.csv").write_text("\n".join(lines) + "\n")
    return airsum("run", **{"task__name": "softmax", "task__data": "t.csv", "devices": 2,
                            "power__scheme": "ideal", "rounds": 150, **settings})


def read_preprocessing(run):
    return json.loads((run.directory / "preprocessing.json").read_text())


def encode_row(preprocessing, row):
    """As docs/tasks.md describes it."""
    inputs = []
    for feature in preprocessing["features"]:
        value = row[feature["column"]]
        if feature["category"] is not None:
            value = value == feature["category"]
        inputs.append((value - feature["mean"]) / feature["deviation"])
    return np.array(inputs)


@pytest.fixture
def rows(rng):
    numbers = (rng.normal(size=(ROW_COUNT, 3)) + [5, 60, 20]).round(2)
    return [[*row, "big" if row[0] > 5 else "small"] for row in numbers]


@pytest.fixture
def links(rng):
    """The label follows from the site and the level together."""
    sites = rng.choice(["roof", "hall", "office"], ROW_COUNT)
    levels = rng.normal(size=ROW_COUNT).round(2)
    margins = levels + np.select([sites == "roof", sites == "hall"], [2, -2])
    return [[site, level, "up" if margin > 0 else "down"]
            for site, level, margin in zip(sites, levels, margins)]


@pytest.mark.parametrize("is_array", [False, True])
def test_a_large_offset_loses_no_variation(airsum, rng, is_array):
    seconds = rng.uniform(0, 40, ROW_COUNT).round(3)
    expected = train(airsum, np.c_[seconds, seconds > 20])
    shifted = np.c_[seconds + 1.7e9, seconds > 20]
    np.save(airsum.working_directory / "t.npy", np.asfortranarray(shifted))
    run = train(airsum, shifted, task__data="t.npy" if is_array else "t.csv")
    assert run.summary["accuracy"] == expected.summary["accuracy"] > 0.9
    assert run.read_column("loss")[-1] == pytest.approx(expected.read_column("loss")[-1], rel=1e-4)


@pytest.mark.parametrize("header", [
    [400, 500, 600, "kind"], [2019, 2021, 2024, "kind"], ["a", 500, 600, "kind"], [0, 1, 2, 3],
    ["a", "b", "c", "big"], ["Title,,,\na", "b", "c", "kind\nm,kg,s,"]])
def test_a_header_is_not_a_sample(airsum, rows, header):
    assert train(airsum, rows, header).read_table() == train(airsum, rows).read_table()


@pytest.mark.parametrize("header", [[400, 500, 600, "price"], [400, 500, 600, 700]])
def test_a_regression_has_a_numeric_header(airsum, rows, header):
    rows = [[*row[:3], round(row[0] + row[1], 2)] for row in rows]
    expected = train(airsum, rows, task__name="regression").read_table()
    assert train(airsum, rows, header, task__name="regression").read_table() == expected


def test_an_ambiguous_first_row_needs_task_header(airsum, rows):
    header = [5, 60, 20, "rare"]
    assert "row 1 (5, 60, 20, rare) may be a header" in train(airsum, rows, header,
                                                              exit_code=2).stderr
    for has_header, classes in ((True, ["big", "small"]), (False, ["big", "rare", "small"])):
        run = train(airsum, rows, header, task__header=has_header)
        assert read_preprocessing(run)["class_names"] == classes


def test_row_numbers_without_a_name_are_no_feature(airsum, rows):
    numbered = [[f'"{row_number}"', *row] for row_number, row in enumerate(rows, 1)]
    assert train(airsum, numbered,
                 ["a", "b", "c", "kind"]).read_table() == train(airsum, rows).read_table()


@pytest.mark.parametrize("ending, message", [
    ([""], "the label, column 4 ('kind'), is empty in every row"),
    ([], "row 2 has 3 cells, but the header has 4")])
def test_an_empty_label_column_is_named(airsum, rows, ending, message):
    rows = [[round(row[0]), round(row[1]), round(row[2]), *ending] for row in rows]
    assert message in train(airsum, rows, ["a", "b", "c", "kind"], exit_code=2).stderr


def test_rows_without_a_label_are_left_out_and_counted(airsum, rows):
    unlabelled = [[1, 2, 3, label] for label in ("NA", "NaN", "", "?", "n/a")]
    run = train(airsum, unlabelled[:2] + rows + unlabelled[2:], ["a", "b", "c", "kind"])
    assert run.read_table() == train(airsum, rows).read_table()
    assert run.warnings["unlabelled_rows"].startswith("5 of 305 rows")


@pytest.mark.parametrize("header", [["site", "level", "link"], None])
def test_text_is_encoded_and_gaps_are_imputed(airsum, links, header):
    links[5][1], links[6][1], links[7][0], links[8][0] = "", "None", "NA", links[8][0].upper()
    run = train(airsum, links, header)
    assert run.summary["accuracy"] > 0.9
    site, level = header[:2] if header else "12"
    assert f"'{site}' (3 categories)" in run.warnings["text_columns_encoded"]
    assert f"'{site}' (1 missing), '{level}' (2 missing)" in run.warnings["missing_values_imputed"]
    preprocessing = read_preprocessing(run)
    model = np.load(run.directory / "model.npy")
    for name, expected in (("roof", "up"), ("hall", "down")):
        scores = model[:8].reshape(2, 4) @ encode_row(preprocessing, {site: name, level: 0})
        assert preprocessing["class_names"][np.argmax(scores + model[8:])] == expected


def test_a_value_that_may_be_misspelled_is_reported(airsum, links):
    links[3][0], links[4][2] = "rooof", "up."
    assert train(airsum, links).warnings["single_values"].endswith("'up.' in '3', 'rooof' in '1'")


def test_a_missing_value_equals_the_training_mean(airsum, rows):
    rows = [[row[0], row[1]] for row in rows]
    rows[3][0] = "NA"
    run = train(airsum, rows, task__name="regression")
    rows[3][0] = np.mean([row[0] for row in rows if row[0] != "NA"])
    np.testing.assert_allclose(np.load(run.directory / "model.npy"), np.load(
        train(airsum, rows, task__name="regression").directory / "model.npy"), rtol=1e-4)


def test_numbers_mixed_with_a_recurring_text_are_categories(airsum, links):
    doors = {"roof": 2, "hall": 4, "office": "5more"}
    run = train(airsum, [[doors[site], *rest] for site, *rest in links])
    assert [feature["category"] for feature in read_preprocessing(run)["features"]] == [
        "2", "4", "5more", None]


def test_an_identifier_is_refused_by_name_and_can_be_left_out(airsum, links):
    header = ["name", "site", '"level, dB"', "link"]
    named = [[f"node {row_number}", *row] for row_number, row in enumerate(links)]
    message = train(airsum, named, header, exit_code=2).stderr
    assert "column 1 ('name') is an identifier" in message
    assert "differs in every row" in train(airsum, named[:50], header, task__label="name",
                                           exit_code=2).stderr
    (airsum.working_directory / "advice.toml").write_text(
        message[message.index("task.feature_columns ="):])
    expected = train(airsum, links).read_table()
    for columns in ("2,3", '["SITE", "level, dB"]'):
        run = train(airsum, named, header, task__feature_columns=columns)
        assert run.read_table() == expected == airsum("run",
                                                      run.directory / "config.toml").read_table()
    assert airsum("run", "advice.toml", task__name="softmax", task__data="t.csv", devices=2,
                  power__scheme="ideal", rounds=150).read_table() == expected
    for columns, message in (("sight", "the table has 4 columns: name, site"),
                             ("site,2", "twice"), ("link", "which is the label")):
        assert message in train(airsum, named, header, task__feature_columns=columns,
                                exit_code=2).stderr


def test_the_directory_has_all_that_a_prediction_needs(airsum):
    run = train(airsum, [[x, 3 * x + 7] for x in range(100)], ["x", "y"], task__name="regression")
    weight, bias = np.load(run.directory / "model.npy")
    assert weight * encode_row(read_preprocessing(run), {"x": 250})[0] + bias == pytest.approx(
        757, rel=1e-3)


def test_test_rows_do_not_affect_training(airsum, rows):
    """A fifth of the rows is held out, so changing each in turn must leave the model alone 2 times
    in 10."""
    rows = rows[:10]
    expected = np.load(train(airsum, rows, rounds=3).directory / "model.npy")
    unchanged_count = 0
    for index, row in enumerate(rows):
        changed = [*rows[:index], [row[0] + 0.5, *row[1:]], *rows[index + 1:]]
        model = np.load(train(airsum, changed, rounds=3).directory / "model.npy")
        unchanged_count += np.array_equal(model, expected)
    assert unchanged_count == 2
