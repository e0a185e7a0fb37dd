"""The summary of a network's fit."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from jccl._notebook import framed


@dataclass(frozen=True)
class Epoch:
    """One epoch, on all ranks. ``validation`` has ``loss``, and ``accuracy`` or else ``rmse`` and ``mae``."""

    number: int
    rows: int
    loss: float
    validation: dict[str, float]
    seconds: float


@dataclass(frozen=True)
class RankChange:
    """A change of a fit's ranks, after ``step`` steps."""

    step: int
    ranksBefore: int
    ranksAfter: int
    cause: str


@dataclass(frozen=True)
class TrainingReport:
    """How a fit went. A notebook shows it as the page ``html``, with the loss curves and each rank's times."""

    epochs: list[Epoch]
    bestEpoch: int
    stoppedEarly: bool
    ranks: int
    restarts: int
    rankChanges: list[RankChange]
    skippedSteps: int
    seconds: float
    warnings: list[str]
    html: str = field(repr=False)

    def _repr_html_(self) -> str:
        return framed(self.html)


def report_of(summary: Any) -> TrainingReport:
    """Copies the JVM's ``TrainingReport``."""
    return TrainingReport(
        [
            Epoch(epoch.number(), epoch.rows(), epoch.loss(), dict(epoch.validation()), epoch.seconds())
            for epoch in summary.epochs().toArray()
        ],
        summary.bestEpoch(),
        summary.stoppedEarly(),
        len(summary.ranks().toArray()),
        summary.restarts(),
        [
            RankChange(change.step(), change.ranksBefore(), change.ranksAfter(), change.cause())
            for change in summary.rankChanges().toArray()
        ],
        summary.skippedSteps(),
        summary.seconds(),
        list(summary.warnings().toArray()),
        summary.toHtml(),
    )
