"""Show a risk as the score that people know: AUC and not 1 − AUC, RMSE and not its square."""

from typing import NamedTuple

import numpy as np

from oodlearn.results.records import LossFacts
from oodlearn.typing import Array

USELESS = 10  # A limit so far below a perfect score of 1 says nothing.
_SCORES = {"auc": "AUC", "f1": "F1"}  # A store of format 1 does not name them.
_NAMES = {
    "zero_one": "error rate",
    "squared": "RMSE",
    "absolute": "mean absolute error",
    "brier": "Brier score",
    "cross_entropy": "log loss",
}


class Scale(NamedTuple):
    name: str
    higher_is_better: bool = False

    @classmethod
    def of(cls, loss: LossFacts) -> Scale:
        if score := loss.score or _SCORES.get(loss.name):
            return cls(score, True)
        plain = loss.name.removeprefix("worst_")
        name = _NAMES.get(
            plain,
            plain.removeprefix("neg_").replace("_", " ")
            if plain.startswith("neg_")
            else f"{plain} loss",
        )
        return cls(name if plain == loss.name else f"worst {name}")

    def __call__[Numbers: (float, Array)](self, risk: Numbers) -> Numbers:
        if self.higher_is_better:
            return 1 - risk
        return np.sqrt(risk) if self.name.endswith("RMSE") else risk

    def text(self, risk: float) -> str:
        value = float(self(risk))
        if self.name.endswith(("error rate", "accuracy")):
            return f"{value:.1%}"
        if self.higher_is_better:
            return f"{value:.3f}"
        return f"{value:,.0f}" if 100 <= value < 1e9 else f"{value:#.3g}"

    def span(self, low: float, high: float) -> str:
        if np.isinf(high) and not self.higher_is_better:
            return f"{self.text(low)} or more"
        if high > USELESS and self.higher_is_better:
            return f"{self.text(low)} or less"
        return " to ".join(map(self.text, (high, low) if self.higher_is_better else (low, high)))
