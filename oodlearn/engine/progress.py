"""The progress bar. Its time left rests on each learner's own pace, over all the rounds to come."""

from collections import Counter
from contextlib import ExitStack
from typing import Any, Self

from numba.core import event
from tqdm import tqdm

from oodlearn.engine.jobs import Outcome
from oodlearn.engine.schedule import Schedule


class Progress(event.Listener):
    def __init__(self, shown: bool) -> None:
        self.shown, self.stack = shown, ExitStack()
        self.bar: Any = None
        self.seconds: dict[str, float] = {}  # By learner, with the fits that they were spent on.
        self.timed: Counter[str] = Counter()
        self.left_by_learner: Counter[str] = Counter()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *stop: object) -> None:
        if self.bar is not None:
            self.bar.set_postfix_str("", refresh=False)
        self.stack.close()

    def plan(self, counts: dict[tuple[str, str], tuple[int, int]], schedule: Schedule) -> None:
        """`counts` has the fits that each task and learner is likely to take, and those left."""
        if not self.shown:
            return
        self.schedule, self.left_by_learner = schedule, Counter()
        for (_, learner), (_, left) in counts.items():
            self.left_by_learner[learner] += left
        total = sum(total for total, _ in counts.values())
        if self.bar is None:
            layout = "{percentage:3.0f}% |{bar}| {n:,} of {total:,} fits, {elapsed}{postfix}"
            done = total - self.left_by_learner.total()
            self.bar = tqdm(total=total, initial=done, postfix="? left", bar_format=layout)
            self.stack.enter_context(self.bar)
            self.stack.enter_context(event.install_listener("numba:compile", self))
        self.bar.total = total

    def advance(self, outcome: Outcome) -> None:
        if not self.shown:
            return
        learner, fits = outcome.scores.learner, outcome.scores.risk[0].size
        self.left_by_learner[learner] -= fits
        if learner in self.seconds:  # Its first block was mostly imports.
            self.seconds[learner] += outcome.seconds
            self.timed[learner] += fits
        self.seconds.setdefault(learner, 0.0)
        left = {name: count for name, count in self.left_by_learner.items() if count}
        text = "? left"
        if all(self.timed[name] for name in left):
            seconds = sum(count * self.seconds[k] / self.timed[k] for k, count in left.items())
            text = f"{tqdm.format_interval(seconds / self.schedule.workers)} left"
        self.bar.set_postfix_str(text, refresh=False)
        self.bar.update(fits)

    def on_start(self, compiling: event.Event) -> None:
        if self.bar.postfix != (text := "compiling, on this first run only"):
            self.bar.set_postfix_str(text)

    def on_end(self, compiling: event.Event) -> None:
        pass
