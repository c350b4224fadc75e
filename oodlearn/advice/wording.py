"""Advice in words that need no manual. The printed advice and its report share them."""

from typing import Any

import numpy as np

from oodlearn.arguments import listing

MOST_SOURCES = 8  # That are printed.
_HOW = {
    "target alone": "trained on {target}'s own rows alone",
    "source alone": "trained on the rows from elsewhere alone",
    "pooled": "trained on all the rows together",
    "partial pooling": "that learns from all the rows and then adjusts to {target}",
    "adaptive": "that borrows as far as {target}'s own rows bear out",
}
_MEANINGS = {
    "Brier score": "the squared error of the predicted probabilities, where 0 is perfect",
    "RMSE": "the typical size of a prediction's error",
    "AUC": "how well cases are ranked, where 0.5 is a guess and 1 is perfect",
    "log loss": "a penalty for wrong probabilities, where 0 is perfect",
}


def target(advice: Any) -> str:
    return advice.facts.domains[0] if advice.facts.domains else "the target"


def question(advice: Any) -> str:
    return f"Predicting {advice.facts.label or 'the label'} for {target(advice)}"


def outcome(advice: Any) -> str:
    classes = getattr(advice.model, "classes_", None)
    if classes is None:
        return advice.facts.label or "label"
    return f"share of {classes[1]}" if len(classes) == 2 else "share of right answers"


def how(advice: Any, option: str) -> str:
    return _HOW[option].format(target=target(advice))


def decision(advice: Any) -> str:
    if advice.option == "target alone":
        return "Do not borrow."
    return {
        "helps": "Borrow: data from elsewhere helps.",
        "hurts": "Borrowing does not help here.",
        "negligible": "Borrowing makes no real difference.",
        "unclear": "Borrow with care: these rows cannot show that it helps.",
    }[advice.answer]


def change(efficiency: float) -> str:
    """An efficiency as the change in the loss."""
    if not efficiency > 0.1:
        return "far worse"
    share = 1 / efficiency - 1
    return (
        f"{abs(share):.0%} {'worse' if share > 0 else 'better'}"
        if abs(share) >= 0.005
        else "the same"
    )


def recommendation(advice: Any) -> list[str]:
    """What to do, how sure that is, and what to expect."""
    scale, risk, (gain, low, high) = advice.scale, advice.risk, advice.efficiency
    if scale.name.endswith("RMSE"):
        gain, low, high = np.sqrt([gain, low, high])
    meaning = f" That is {_MEANINGS[scale.name]}." if scale.name in _MEANINGS else ""
    constant = advice.facts.losses[0].constant_risk
    guess = (
        ""
        if constant is None
        else f" Always predicting the same would give {scale.text(constant)}."
    )
    return [
        f"{decision(advice)} Use a {advice.learner} {how(advice, advice.option)}.",
        f"With borrowing, errors come out {change(gain)} than from {target(advice)}'s rows alone "
        f"(95% sure: between {change(low)} and {change(high)}).".replace(
            "the same than", "the same as"
        ),
        f"On new rows, expect the {scale.name} to be about {scale.text(risk.estimate)} "
        f"(95% sure: {scale.span(risk.low, risk.high)}).{meaning}{guess}",
    ]


def options(advice: Any) -> Any:
    return advice.options[advice.options.loss == advice.facts.losses[0].name].itertuples()


def verdict(row: Any) -> str:
    return "helps" if row.low > 1 else "hurts" if row.high < 1 else "unclear"


def differences(advice: Any) -> list[str]:
    inputs, level, relation = advice.shift.itertuples()
    label, classes = advice.facts.label or "the label", getattr(advice.model, "classes_", None)
    found = []
    if inputs.differs:
        where = f", most clearly in {listing(inputs.features, 4)}" if inputs.features else ""
        found.append(f"The rows of {target(advice)} look different from the others{where}.")
    if level.differs and classes is None:
        way = "higher" if level.estimate > 0 else "lower"
        found.append(
            f"For alike rows, {label} is {abs(level.estimate):.3g} {way} in {target(advice)}."
        )
    elif level.differs and classes is not None:
        what = f"{label} being {classes[1]}" if len(classes) == 2 else f"one class of {label}"
        times = f"{np.exp(level.estimate):.2g} times"
        found.append(
            f"For alike rows, the odds of {what} in {target(advice)} are {times} those elsewhere."
        )
    if relation.differs:
        through = listing(relation.features, 4) or "the features"
        found.append(f"In {target(advice)}, {label} depends on {through} in another way.")
    return found or ["No difference between the sources and the target is clear from these rows."]


def prospect(advice: Any) -> str:
    last = advice.outlook[advice.outlook.n == advice.outlook.n.max()].set_index("borrowing")
    scores = [advice.scale.text(last.estimate[borrowing]) for borrowing in (True, False)]
    return (
        f"With {last.n.max():,} rows of its own, the {advice.scale.name} would be about "
        f"{scores[0]} with borrowing and {scores[1]} without. That is a forecast."
    )


def as_text(advice: Any) -> str:
    scale, sources = advice.scale, advice.sources
    lines = [question(advice), *recommendation(advice), "", f"Options, by {scale.name}:"]
    lines += [
        f"  {'*' if row.chosen else ' '} {row.option:<16} {scale.text(row.estimate)} "
        f"({scale.span(row.low, row.high)}), {row.learner}"
        for row in options(advice)
    ]
    lines += ["", "Each source by itself. An efficiency above 1 helps:"]
    half, width = MOST_SOURCES // 2, sources.source.str.len().max()
    for row in sources.itertuples():
        if row.Index < half or row.Index >= len(sources) - half:
            limits = f"{row.estimate:.2f} ({row.low:.2f} to {row.high:.2f})"
            lines.append(
                f"    {row.source:<{width}}  {verdict(row):<7}  {limits}, {row.rows:,} rows"
            )
        elif row.Index == half:
            lines.append(f"    and {len(sources) - 2 * half:,} more, down to")
    lines += ["", *differences(advice), prospect(advice), "", *advice.facts.notes]
    return "\n".join(lines)
