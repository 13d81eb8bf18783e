"""The skill of a ranking: how well models trained on its best few features predict other rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import lightgbm
import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from relief_core.data.table import Floats

SIZES = (3, 5, 10)
MOST_ROWS = 3_000
NEIGHBOURS = 15


@dataclass(frozen=True)
class Split:
    """Text columns are categoricals. A target that holds text is a class."""

    train: pd.DataFrame
    test: pd.DataFrame
    y_train: pd.Series
    y_test: pd.Series

    @classmethod
    def of(cls, path: Path, seed: int) -> Self:
        table = pd.read_parquet(path)
        text = [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
        table = table.astype(dict.fromkeys(text, "category")).sample(frac=1, random_state=seed)
        size = min(MOST_ROWS, 2 * len(table) // 3)
        train, test = table.iloc[:size], table.iloc[size : size + MOST_ROWS]
        return cls(train.iloc[:, :-1], test.iloc[:, :-1], train.iloc[:, -1], test.iloc[:, -1])

    @property
    def has_classes(self) -> bool:
        return not pd.api.types.is_numeric_dtype(self.y_train)

    def boost(self, columns: list[str], threads: int = 1) -> Any:
        options = {"num_leaves": 12, "num_threads": threads, "verbose": -1, "objective": "l2"}
        label = self.y_train
        if self.has_classes:
            count, label = len(label.cat.categories), label.cat.codes
            many = {"objective": "multiclass", "num_class": count}
            options |= many if count > 2 else {"objective": "binary"}
        rows = lightgbm.Dataset(self._plain(self.train, columns), label)
        return lightgbm.train(options, rows, num_boost_round=50)

    def skills(self, columns: list[str]) -> tuple[float, float]:
        """1 - squared error / variance, for LightGBM and for nearest neighbours."""
        known, truth = self._outputs(self.y_train), self._outputs(self.y_test)
        boosted = self.boost(columns).predict(self._plain(self.test, columns), num_threads=1)
        boosted = boosted.reshape(len(truth), -1)
        if boosted.shape != truth.shape:
            boosted = np.hstack([1 - boosted, boosted])
        seen, unseen = self._standardised(columns)
        near = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(seen).kneighbors(unseen)[1]
        spread = np.square(truth - truth.mean(axis=0)).sum()
        first, second = (
            float(1 - np.square(predicted - truth).sum() / spread)
            for predicted in (boosted, known[near].mean(axis=1))
        )
        return first, second

    def skill(self, ranking: list[str]) -> float:
        return float(np.mean([self.skills(sorted(ranking[:size])) for size in SIZES]))

    def _outputs(self, y: pd.Series) -> Floats:
        return np.asarray(pd.get_dummies(y) if self.has_classes else y.to_frame(), float)

    @staticmethod
    def _plain(frame: pd.DataFrame, columns: list[str]) -> pd.DataFrame:
        """LightGBM refuses some characters in names."""
        return frame[columns].set_axis(range(len(columns)), axis=1)

    def _standardised(self, columns: list[str]) -> tuple[Floats, Floats]:
        """Numbers imputed and scaled by the training rows, and categories one-hot."""
        both, size = pd.concat([self.train[columns], self.test[columns]]), len(self.train)
        numbers = both.select_dtypes(exclude="category").astype(float)
        numbers = numbers.fillna(numbers[:size].median()).fillna(0)
        numbers = (numbers - numbers[:size].mean()) / numbers[:size].std().replace(0, 1)
        both[numbers.columns] = numbers
        cells = pd.get_dummies(both).to_numpy(float)
        return cells[:size], cells[size:]
