"""A scikit-learn selector for every declared algorithm."""

import inspect
import warnings
from dataclasses import field, make_dataclass
from functools import partial
from typing import Any, ClassVar, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from relief_core.algorithms import ALGORITHMS, Algorithm
from relief_core.data.names import NumberedNames
from relief_core.data.notes import Note
from relief_core.data.table import Flags, Floats, Indices, Table
from relief_core.errors import InputError
from relief_core.estimators.parameters import (
    JOB_PARAMETERS,
    SHARED_OPTIONS,
    Parameter,
    changed,
    own_parameters,
)
from relief_core.job.answer import Answer
from relief_core.job.arguments import algorithm_settings, score_request, thread_count, uses_column
from relief_core.job.steps import run_job
from relief_core.reading.frames import as_matrix, read_matrix, read_vectors
from relief_core.reading.result import ReadTable
from relief_core.runtime.run import Run
from relief_core.selection.effects import Effect
from relief_core.selection.rules import shares_of


class Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Attributes
    ----------
    feature_importances_ : ndarray
        The weight of each column of X, and 0 for those left out.
    ranking_ : ndarray
        Each column's rank by `rank_by`. 1 is best, and 0 marks a column left out.
    shortlist_, explained_ : list, float
        The fewest columns that predict about as well as any number, and the share of y's variation
        that they explain. These and the next three are set only if the gain was computed.
    gains_ : ndarray
        The share that each column explains beyond those ranked above it.
    effects_ : dict
        For the best columns, which way y goes as they do.
    stand_ins_ : dict
        For each shortlisted column that has near copies, their names.
    shares_ : ndarray
        Each column's share of the positive weights. They sum to 1.
    support_ : ndarray
        Whether each column is selected.
    z_scores_, p_values_, q_values_ : ndarray
        Each column's test against noise. Set only if the test ran.
    verdicts_ : ndarray
        "related", "noise", "unclear" where these rows cannot tell, or None for a column left out.
        Set only if the test ran.
    pairs_ : list
        The pairs of columns that say more together than apart, best first.
    dropped_in_round_ : ndarray
        The round in which TuRF dropped each column, or 0.
    n_iter_ : int
        The rounds that Iterative ran; 1 for the others.
    redundant_groups_ : dict
        For each column that `max_correlation` kept in place of others, their names.
    excluded_, notes_ : list
        The columns left out and why, and what was done to the data.
    task_, algorithm_, selection_
        What ran, with everything that was inferred or left to its default.
    validation_, stability_, comparison_
        The analyses, or None where they were not asked for.
    """

    _algorithm_name: ClassVar[str]
    _algorithm_parameters: ClassVar[list[Parameter]]
    _output: str | None = None

    feature_importances_: Floats
    z_scores_: Floats
    p_values_: Floats
    q_values_: Floats
    verdicts_: NDArray[np.object_]
    gains_: Floats
    shortlist_: list[str]
    explained_: float
    effects_: dict[str, Effect]
    stand_ins_: dict[str, list[str]]
    ranking_: Indices
    support_: Flags
    n_features_in_: int
    feature_names_in_: NDArray[np.object_]

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Scores the columns of X against y. Rows with equal `groups` are not independent.

        y and `groups` hold a value for each row, or both are names of columns of X.
        """
        matrix = as_matrix(X)
        validate_data(self, X, y, skip_check_array=True)
        if isinstance(X, ReadTable):
            self.feature_names_in_ = np.array(X.table.names, object)
        named = hasattr(self, "feature_names_in_")
        names = (
            self.feature_names_in_.tolist() if named else NumberedNames(np.arange(matrix.shape[1]))
        )
        taken = names if named else ()
        settings = changed(self, JOB_PARAMETERS)
        run = Run(thread_count(settings.pop("n_jobs", None)))
        settings |= {"algorithm": self._algorithm(), "target": y, "group": groups}
        if groups is not None and isinstance(groups, str) != isinstance(y, str):
            raise InputError("Give y and `groups` both as names of columns, or both as values.")
        vectors: dict[str, Any] = {}
        for role, name, values in [("target", "y", y), ("group", "groups", groups)]:
            if values is not None and not isinstance(values, str):
                own = getattr(values, "name", None)
                wanted = own if role == "target" and own and isinstance(own, str) else name
                settings[role] = _unused_name(wanted, [*taken, *vectors])
                vectors[settings[role]] = values
        request = score_request(settings, names, type(self).__name__)
        read = read_matrix(matrix, names, partial(uses_column, request), request.categorical)
        labels = read_vectors(vectors, read.table.n_rows) if vectors else ReadTable(read.table)
        answer = run_job(read.table, request, run, labels.table)
        self._remember(answer, read.table, [*read.notes, *labels.notes])
        return self

    def transform(self, X: Any) -> Any:
        """X with only the selected columns. With `set_output`, a frame's keep their types."""
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(X, ReadTable):
            kept = [X.table.position(name, "support_") for name in self.get_feature_names_out()]
            reduced = nw.from_native(ReadTable(X.table.take_columns(kept)).to_polars())
        elif isinstance(frame, nw.DataFrame):
            # The inherited method makes one array of the whole frame, which text can defeat.
            kept = self.get_support(indices=True).tolist()
            validate_data(self, X, skip_check_array=True, reset=False)
            reduced = frame[:, kept]
        else:
            return super().transform(X)
        if not kept:
            warnings.warn("No features were selected: see `notes_`.", stacklevel=3)
            return np.empty((X.shape[0], 0))
        output = self._output or get_config()["transform_output"]
        if output == "default":
            return reduced.to_numpy()
        return reduced.to_pandas() if output == "pandas" else reduced.to_polars()

    def set_output(self, *, transform: str | None = None) -> Self:
        """Makes `transform` return "pandas" or "polars" frames, or the "default" arrays."""
        # scikit-learn has no public way to read the choice back.
        if transform is not None:
            self._output = transform
        super().set_output(transform=transform)
        return self

    def set_params(self, **params: Any) -> Self:
        """Sets parameters. `base__n_neighbors` works even where `base` is None or a dict."""
        if hasattr(self, "base") and any(name.startswith("base__") for name in params):
            params["base"] = _as_selector(params.get("base", self.base))
        super().set_params(**params)
        return self

    @property
    def shares_(self) -> Floats:
        shares, scored = np.zeros(len(self.ranking_)), self.ranking_ > 0
        shares[scored] = shares_of(self.feature_importances_[scored])
        return shares

    def as_algorithm(self, role: str, owner: str) -> dict[str, Any]:
        """This selector's algorithm, where it is the `role` of `owner`, which runs the job."""
        if misplaced := changed(self, JOB_PARAMETERS).keys() - {"n_jobs"}:
            raise InputError(f"Set `{min(misplaced)}` on {owner}, not on `{role}`.")
        return self._algorithm()

    def _algorithm(self) -> dict[str, Any]:
        return {"name": self._algorithm_name, **changed(self, self._algorithm_parameters)}

    def _remember(self, answer: Answer, table: Table, read_notes: list[Note]) -> None:
        weighed, significance = answer.scored.weighed, answer.scored.significance
        order, told = answer.scored.ranked.positions, answer.explanation
        self.feature_importances_ = weighed.weights
        self.dropped_in_round_, self.n_iter_ = weighed.dropped_in, weighed.iterations
        self.ranking_ = np.zeros(len(table.names), dtype=np.intp)
        self.ranking_[order] = np.arange(1, len(order) + 1)
        self.support_ = np.zeros(len(table.names), dtype=np.bool_)
        self.support_[answer.choice.selected] = True
        self.redundant_groups_ = answer.choice.groups(table.names)
        self.pairs_ = answer.scored.pairs.reported
        self.excluded_ = weighed.prepared.excluded
        self.notes_ = [*read_notes, *answer.notes]
        self.task_, self.algorithm_ = weighed.prepared.target.task, weighed.algorithm
        self.selection_, self.validation_ = answer.selection, answer.validation
        self.stability_, self.comparison_ = answer.stability, answer.comparison
        self._copy(significance, "z_scores", "p_values", "q_values", "verdicts")
        self._copy(told, "shortlist", "explained", "effects", "stand_ins")
        self._copy(told and answer, "gains")

    def _copy(self, source: object | None, *names: str) -> None:
        """Sets some results from `source`, or without one removes those of an earlier fit."""
        for name in names:
            if source:
                setattr(self, f"{name}_", getattr(source, name))
            elif hasattr(self, f"{name}_"):
                delattr(self, f"{name}_")

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_clone__(self) -> Self:
        copy: Self = super().__sklearn_clone__()
        return copy.set_output(transform=self._output)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _unused_name(name: str, taken: Any) -> str:
    return _unused_name(f"{name}_", taken) if name in taken else name


def _as_selector(base: Any) -> Selector:
    """From a selector, an algorithm's name, or its HTTP object."""
    if isinstance(base, Selector):
        return base
    settings = algorithm_settings(base or "auto", "base", "the wrapper")
    name = settings.pop("name")
    if name not in list(ALGORITHMS):
        raise InputError(f"`base` is {name!r}. Choose among {', '.join(ALGORITHMS)}.")
    selector: Selector = SELECTORS[ALGORITHMS[name].__name__]()
    return selector.set_params(**settings)


def _selector_for(name: str, model: type[Algorithm]) -> type[Selector]:
    """A dataclass has just the `__init__` that scikit-learn asks for, with a real signature."""
    own = [*own_parameters(model), *SHARED_OPTIONS]
    parameters = [*own, *JOB_PARAMETERS]
    sections = [
        inspect.cleandoc(model.__doc__ or ""),
        "\n".join(["Parameters", "----------", *(each.document() for each in parameters)]),
        inspect.cleandoc(Selector.__doc__ or ""),
    ]
    selector = make_dataclass(
        model.__name__,
        [(p.name, Any, field(default=p.default, kw_only=p.keyword_only)) for p in parameters],
        bases=(Selector,),
        namespace={
            "__doc__": "\n\n".join(sections),
            "_algorithm_name": name,
            "_algorithm_parameters": own,
        },
        repr=False,
        eq=False,
    )
    # pickle finds a class by its module, and the public one will not move.
    selector.__module__ = "relief_core"
    return selector


SELECTORS = {model.__name__: _selector_for(name, model) for name, model in ALGORITHMS.items()}
