"""The scikit-learn models that validation and comparison train."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR

from relief_core.data.table import Floats
from relief_core.job.analyses.options import ModelName
from relief_core.job.analyses.study import Study

# Training a support vector machine takes time in the square of the rows.
MAX_SVM_ROWS = 4_000
_MAX_NEIGHBOURS = 30


def outcomes(study: Study) -> Floats:
    """Class codes, or the numeric target standardised, as the models' default penalties assume."""
    target = study.target
    if study.has_classes:
        return target
    target /= np.abs(target).max() or 1
    return (target - float(target.mean())) / float(target.std() or 1)


def new_model(name: ModelName, has_classes: bool, n_rows: int, seed: int, threads: int) -> Any:
    match name:
        case "linear":
            return LogisticRegression(class_weight="balanced") if has_classes else Ridge()
        case "svm":
            return SVC(class_weight="balanced") if has_classes else SVR()
        case "knn":
            neighbours = KNeighborsClassifier if has_classes else KNeighborsRegressor
            return neighbours(min(_MAX_NEIGHBOURS, int(np.sqrt(n_rows))), n_jobs=threads)
        case "forest":
            forest = RandomForestClassifier if has_classes else RandomForestRegressor
            return forest(
                max_features="sqrt", min_samples_leaf=3, random_state=seed, n_jobs=threads
            )


def train(model: Any, matrix: NDArray[np.floating], target: Floats) -> Any:
    with warnings.catch_warnings():
        # Nobody could act on these, and the score on unseen rows tells how good the fit was.
        warnings.simplefilter("ignore", ConvergenceWarning)
        warnings.filterwarnings("ignore", "The number of unique classes")
        return model.fit(matrix, target)


def predict(model: Any, matrix: NDArray[np.floating], trained_on: Floats) -> Floats:
    """Classes are predicted as if all were equally common, which balanced accuracy rewards."""
    if isinstance(model, KNeighborsClassifier | RandomForestClassifier):
        classes, counts = np.unique(trained_on, return_counts=True)
        return np.asarray(classes[(model.predict_proba(matrix) / counts).argmax(axis=1)])
    return np.asarray(model.predict(matrix))
