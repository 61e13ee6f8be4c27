"""The data sets of *An Introduction to Statistical Learning*. data/README.md describes them."""

from pathlib import Path

import pandas as pd

from linreg.errors import LinregError, one_of, suggestion

NAMES = (
    "Auto",
    "Bikeshare",
    "Boston",
    "BrainCancer",
    "Caravan",
    "Carseats",
    "College",
    "Credit",
    "Default",
    "Fund",
    "Hitters",
    "Khan",
    "Portfolio",
    "Publication",
    "Smarket",
    "Wage",
    "Weekly",
)

# The factors of Bikeshare and BrainCancer whose levels are not in alphabetical order.
LEVELS = {
    "mnth": [
        *("Jan", "Feb", "March", "April", "May", "June"),
        *("July", "Aug", "Sept", "Oct", "Nov", "Dec"),
    ],
    "hr": list(range(24)),
    "weathersit": ["clear", "cloudy/misty", "light rain/snow", "heavy rain/snow"],
    "diagnosis": ["Meningioma", "LG glioma", "HG glioma", "Other"],
}


def load_data(name: str) -> pd.DataFrame:
    """A fresh copy of one of the book's data sets, with its factors as categoricals.

    The names, in any letter case, are Auto, Bikeshare, Boston, BrainCancer, Caravan, Carseats,
    College, Credit, Default, Fund, Hitters, Khan, Portfolio, Publication, Smarket, Wage and Weekly.

    >>> Carseats = load_data("Carseats")
    >>> Carseats.shape
    (400, 11)
    >>> list(Carseats["ShelveLoc"].cat.categories)
    ['Bad', 'Good', 'Medium']
    """
    if isinstance(name, str) and name.casefold() == "advertising":
        raise LinregError(
            "Advertising does not come with linreg. The book's site offers it: download "
            "https://www.statlearning.com/s/Advertising.csv and read it with "
            "pd.read_csv(path, index_col=0)."
        )
    try:
        path = next(_folder().glob(f"{one_of('The name of a data set', name, NAMES)}.csv*"))
    except LinregError as error:
        raise LinregError(f"{error}{suggestion(str(name), [*NAMES, 'Advertising'])}") from None
    frame = pd.read_csv(path, skipinitialspace=True)
    if "ID" in frame:  # Credit's row numbers, which `Balance ~ .` must not take for a predictor
        frame = frame.set_index("ID")
    for column, dtype in frame.dtypes.items():
        if column in LEVELS or not pd.api.types.is_numeric_dtype(dtype):
            frame[column] = pd.Categorical(frame[column], LEVELS.get(column))
    return frame


def _folder() -> Path:
    """A wheel has the data inside the package; a checkout has it beside the package."""
    package = Path(__file__).parent
    return package / "data" if (package / "data").is_dir() else package.parent / "data"
