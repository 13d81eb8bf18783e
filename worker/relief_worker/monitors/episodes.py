"""When drift starts, spreads and ends. It ends on evidence of a return, not on silence."""

import math
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

from relief_core.data.model import Model
from relief_core.data.notes import listed
from relief_core.drift import Checked, DriftOptions, Finding, FindingKind

FINDINGS_SHOWN = 50
# A column has returned when it is this many standard errors short of this share of its drift.
STANDARD_ERRORS = 2
SHARE_OF_DRIFT = 0.75


class Watch(Model):
    """A finding of an open alert, with its `size` and what later checks have measured.

    Those checks' estimates are pooled by their precision, so that small windows add up.
    """

    kind: FindingKind
    feature: str | None
    size: float | None = None
    precision: float = 0
    estimate: float = 0
    returned: bool = False

    @classmethod
    def of(cls, finding: Finding, checked: Checked | None = None) -> "Watch":
        deviation = checked.deviation(finding.kind, finding.feature) if checked else None
        size = float(deviation.size) if deviation and deviation.size > 0 else None
        return cls(kind=finding.kind, feature=finding.feature, size=size)

    def after(self, checked: Checked, novelty: float) -> "Watch":
        """Takes in a check that did not repeat the finding. `novelty` is its share of new rows."""
        deviation = checked.deviation(self.kind, self.feature)
        if deviation is None or self.returned:
            return self
        weight = novelty / max(deviation.error, 1e-6) ** 2
        precision = self.precision + weight
        estimate = (self.estimate * self.precision + deviation.size * weight) / precision
        error = 1 / math.sqrt(precision)
        bar = error if self.size is None else SHARE_OF_DRIFT * self.size - STANDARD_ERRORS * error
        # The latest window may show a return by itself, after others that only missed the drift.
        alone = self.size is not None and (
            deviation.size + STANDARD_ERRORS * deviation.error <= SHARE_OF_DRIFT * self.size
        )
        returned = bool(estimate <= bar or alone)
        return self.model_copy(
            update={"precision": precision, "estimate": estimate, "returned": returned}
        )


def subject(finding: Finding | Watch) -> str:
    """What an alert is about: a column, or "" for a loss of skill, whose cause may be unclear."""
    return "" if finding.kind == "degraded" else finding.feature or ""


@dataclass(frozen=True)
class Turn:
    """What one check does: the alerts that stay `open`, and the findings that need a `new` one."""

    open: dict[str, list[Watch]]
    new: list[Finding]
    watches: list[Watch]
    message: str


def advance(
    alerts: Mapping[str, Sequence[Watch]],
    alerted: Container[str],
    checked: Checked,
    options: DriftOptions,
    novelty: float = 1.0,
) -> Turn:
    """`alerted` holds the subjects of the open `alerts`, which watch only the first few."""
    findings = [found for found in checked.report.findings if options.alerts_on(found.kind)]
    by_subject = {subject(finding): finding for finding in findings}

    def updated(watch: Watch) -> Watch:
        again = by_subject.get(subject(watch))
        return Watch.of(again, checked) if again else watch.after(checked, novelty)

    watched = {id: [updated(watch) for watch in watches] for id, watches in alerts.items()}
    still_open = {
        id: watches
        for id, watches in watched.items()
        if any(options.alerts_on(watch.kind) and not watch.returned for watch in watches)
    }
    new = [finding for finding in findings if subject(finding) not in alerted]
    new.sort(key=lambda finding: finding.kind != "degraded")
    watches = [Watch.of(finding, checked) for finding in new[:FINDINGS_SHOWN]]
    return Turn(still_open, new, watches, _message(new, spread=bool(still_open)))


def _message(findings: list[Finding], spread: bool) -> str:
    names = [name for finding in findings if (name := subject(finding))]
    said = (
        [f"Drift has {'spread to' if spread else 'started in'} {listed(names)}."] if names else []
    )
    if len(names) < len(findings):
        said.append("Predictions have become clearly worse.")
    return " ".join(said)
