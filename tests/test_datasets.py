"""The data sets against the shapes and factor levels of the R package ISLR2, version 1.3-2."""

import pandas as pd
import pytest

from linreg import LinregError
from linreg.datasets import NAMES, load_data

SHAPES = {
    "Auto": (392, 9),
    "Bikeshare": (8645, 15),
    "Boston": (506, 13),
    "BrainCancer": (88, 8),
    "Caravan": (5822, 86),
    "Carseats": (400, 11),
    "College": (777, 18),
    "Credit": (400, 11),
    "Default": (10000, 4),
    "Fund": (50, 2000),
    "Hitters": (322, 20),
    "Khan": (83, 2310),
    "Portfolio": (100, 2),
    "Publication": (244, 9),
    "Smarket": (1250, 9),
    "Wage": (3000, 11),
    "Weekly": (1089, 9),
}
LEVELS = {
    "Bikeshare": {
        "mnth": "Jan|Feb|March|April|May|June|July|Aug|Sept|Oct|Nov|Dec",
        "hr": "|".join(map(str, range(24))),
        "weathersit": "clear|cloudy/misty|light rain/snow|heavy rain/snow",
    },
    "Boston": {},
    "BrainCancer": {
        "sex": "Female|Male",
        "diagnosis": "Meningioma|LG glioma|HG glioma|Other",
        "loc": "Infratentorial|Supratentorial",
        "stereo": "SRS|SRT",
    },
    "Caravan": {"Purchase": "No|Yes"},
    "Fund": {},
    "Portfolio": {},
    "Carseats": {"ShelveLoc": "Bad|Good|Medium", "Urban": "No|Yes", "US": "No|Yes"},
    "College": {"Private": "No|Yes"},
    "Credit": {
        "Gender": "Female|Male",  # ISLR2 has Own in its place
        "Student": "No|Yes",
        "Married": "No|Yes",
        "Ethnicity": "African American|Asian|Caucasian",  # and Region in this one's
    },
    "Default": {"default": "No|Yes", "student": "No|Yes"},
    "Hitters": {"League": "A|N", "Division": "E|W", "NewLeague": "A|N"},
    "Smarket": {"Direction": "Down|Up"},
    "Wage": {
        "maritl": "1. Never Married|2. Married|3. Widowed|4. Divorced|5. Separated",
        "race": "1. White|2. Black|3. Asian|4. Other",
        "education": "1. < HS Grad|2. HS Grad|3. Some College|4. College Grad|5. Advanced Degree",
        "region": "2. Middle Atlantic",  # ISLR2 lists eight more, which no row has
        "jobclass": "1. Industrial|2. Information",
        "health": "1. <=Good|2. >=Very Good",
        "health_ins": "1. Yes|2. No",
    },
    "Weekly": {"Direction": "Down|Up"},
}


@pytest.mark.parametrize("name", NAMES)
def test_shape_and_missing_values(name):
    frame = load_data(name)
    assert frame.shape == SHAPES[name]
    missing = frame.isna().sum()
    expected = {"Hitters": {"Salary": 59}, "BrainCancer": {"diagnosis": 1}}
    assert missing[missing > 0].to_dict() == expected.get(name, {})


@pytest.mark.parametrize("name", LEVELS)
def test_all_but_the_numbers_are_unordered_factors_with_rs_levels(name):
    factors = load_data(name).select_dtypes(exclude="number")
    found = {key: "|".join(map(str, column.cat.categories)) for key, column in factors.items()}
    assert found == LEVELS[name]
    assert not any(dtype.ordered for dtype in factors.dtypes)


def test_the_name_of_a_car_is_autos_only_factor():
    factors = load_data("Auto").select_dtypes(exclude="number")
    assert list(factors) == ["name"]
    assert factors["name"].cat.categories[0] == "amc ambassador brougham"


def test_each_call_gives_a_fresh_copy_whatever_the_letter_case():
    first = load_data("Boston")
    kept = first.copy()
    first.loc[0, "medv"] = -1
    pd.testing.assert_frame_equal(load_data("boston"), kept)


def test_advertising_says_where_to_get_it():
    with pytest.raises(LinregError, match=r"book's site.*statlearning\.com/s/Advertising\.csv"):
        load_data("Advertising")


def test_a_misspelt_name_suggests_the_nearest():
    with pytest.raises(LinregError, match="Did you mean 'Carseats'"):
        load_data("carseat")


@pytest.mark.parametrize("name", ["iris", "../data/Auto", None])
def test_any_other_name_lists_the_choices(name):
    with pytest.raises(LinregError, match=r"one of 'Auto', .* 'Weekly'"):
        load_data(name)
