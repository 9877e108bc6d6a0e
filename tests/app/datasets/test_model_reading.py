from app.datasets.model_reading import ModelReading


def reading_for(*names):
    return ModelReading(
        missing=["-200", "y"],
        kept={name: ["NA"] for name in names},
        delimiter=";",
        decimal_commas=names,
        date_orders=dict.fromkeys(names, "month_first"),
        last_years=dict.fromkeys(names, 2040),
        percent_points=names,
        booleans=dict.fromkeys(names, ("no", "yes")),
        string_labels=names,
    )


def test_one_column_keeps_its_own_rules_and_those_of_the_file():
    reading = reading_for("x", "y")
    assert reading.of_column("y", renamed="actual") == reading_for("actual")
    assert reading.of_column("z", renamed="actual") == reading_for()


def test_no_field_is_forgotten_for_one_column():
    reading = reading_for("y").of_column("y", renamed="actual")
    assert reading.model_fields_set == set(ModelReading.model_fields)
