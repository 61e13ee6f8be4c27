"""Ridge, the lasso and principal components regression on Hitters, beside least squares.

Each is tuned by cross-validation on half of the players, and tested on the other half.
It needs scikit-learn, which the extra `linreg[sklearn]` installs.
"""

import numpy as np
from sklearn.decomposition import PCA
from sklearn.linear_model import LassoCV, LinearRegression, RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from linreg import load_data
from linreg.sklearn import FormulaTransformer

train, test = train_test_split(load_data("Hitters").dropna(), test_size=0.5, random_state=1)

methods = {
    "least squares": LinearRegression(),
    "ridge": RidgeCV(alphas=np.logspace(-2, 4, 50)),
    "lasso": LassoCV(max_iter=20_000),
    "principal components": GridSearchCV(
        make_pipeline(PCA(), LinearRegression()),
        {"pca__n_components": range(1, 20, 2)},
        scoring="neg_mean_squared_error",
    ),
}

for name, method in methods.items():
    # The response in the formula keeps Salary out of the dot, and factors become dummies.
    model = make_pipeline(FormulaTransformer("Salary ~ ."), StandardScaler(), method)
    model.fit(train, train["Salary"])
    error = root_mean_squared_error(test["Salary"], model.predict(test))
    print(f"{name:<21} test RMSE {error:.0f}")
