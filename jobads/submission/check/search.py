"""Finding the known mistakes that reproduce a solution's output."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache

from jobads.submission.check.mistakes import Mistake

type Hypothesis = frozenset[Mistake]
type Difference = Counter[str]  # by word, how far a hypothesis's output is from the solution's

# A hypothesis that leaves a difference may match by chance. Each of its mistakes must then:
MIN_EXPLAINED_SIZE = 5  # explain this much of the difference,
MAX_CONTRADICTION_RATIO = 0.125  # predict little that the solution lacks, relative to that,
MAX_UNEXPLAINED_SHARE = 0.1  # and leave at most this share of the solution's output unexplained.
# With more than that left, the search ends unless a mistake explains this share of it.
MIN_PROGRESS_SHARE = 0.1


class MistakeSearch:
    """A greedy search among `candidates`. `output_size` counts the solution's words or tokens."""

    def __init__(
        self,
        candidates: Sequence[Mistake],
        compute_difference: Callable[[Hypothesis], Difference],
        output_size: int,
        known_mistakes: Hypothesis = frozenset(),
    ) -> None:
        """The search starts from `known_mistakes`, which need no further evidence."""
        self._known_mistakes = known_mistakes
        self._candidates = candidates
        self._max_unexplained_size = MAX_UNEXPLAINED_SHARE * output_size
        self.get_difference = cache(compute_difference)

    def find_mistakes(self) -> Hypothesis:
        """Make the change that best reduces the difference, and repeat."""
        hypothesis = self._descend(self._known_mistakes)
        # One mistake can imitate a part of two others, so a near miss is tried without each.
        for mistake in self.sort_mistakes(hypothesis):
            if 0 < self.get_difference(hypothesis).total() <= self._max_unexplained_size:
                retry = self._descend(self._descend(hypothesis - {mistake}, excluded=mistake))
                hypothesis = min(hypothesis, retry, key=self._compute_cost)
        while unsupported_mistakes := [
            mistake
            for mistake in self.sort_mistakes(hypothesis - self._known_mistakes)
            if not self._is_supported(mistake, hypothesis)
        ]:
            reduced_hypotheses = [hypothesis - {mistake} for mistake in unsupported_mistakes]
            hypothesis = min(reduced_hypotheses, key=self._compute_cost)
        return hypothesis

    def find_alternatives(self, mistake: Mistake, hypothesis: Hypothesis) -> list[Mistake]:
        """Return `mistake`, and the others that give the same output in its stead."""
        other_mistakes, difference = hypothesis - {mistake}, self.get_difference(hypothesis)
        return [
            candidate
            for candidate in self._candidates
            if candidate not in other_mistakes
            and self.get_difference(_add_mistake(other_mistakes, candidate)) == difference
        ]

    def sort_mistakes(self, hypothesis: Hypothesis) -> list[Mistake]:
        """Return the mistakes by step, then in the order of the candidates."""
        mistakes = [mistake for mistake in self._candidates if mistake in hypothesis]
        return sorted(mistakes, key=lambda mistake: mistake.step)

    def _descend(self, hypothesis: Hypothesis, excluded: Mistake | None = None) -> Hypothesis:
        """Drop or add one mistake at a time, other than `excluded`, while the cost falls."""
        while size := self.get_difference(hypothesis).total():
            neighbours = [hypothesis - {mistake} for mistake in self.sort_mistakes(hypothesis)]
            neighbours += [_add_mistake(hypothesis, m) for m in self._candidates if m != excluded]
            best = min([hypothesis, *neighbours], key=self._compute_cost)
            limit = max(self._max_unexplained_size, (1 - MIN_PROGRESS_SHARE) * size)
            if best == hypothesis or self.get_difference(best).total() > limit:
                break
            hypothesis = best
        return hypothesis

    def _compute_cost(self, hypothesis: Hypothesis) -> tuple[int, int]:
        return self.get_difference(hypothesis).total(), len(hypothesis - self._known_mistakes)

    def _is_supported(self, mistake: Mistake, hypothesis: Hypothesis) -> bool:
        difference = self.get_difference(hypothesis)
        previous_difference = self.get_difference(hypothesis - {mistake})
        explained_size = (previous_difference - difference).total()
        if not difference:
            return explained_size > 0
        return (
            explained_size >= MIN_EXPLAINED_SIZE
            and (difference - previous_difference).total()
            <= MAX_CONTRADICTION_RATIO * explained_size
            and difference.total() <= self._max_unexplained_size
        )


def _add_mistake(hypothesis: Hypothesis, mistake: Mistake) -> Hypothesis:
    """Add `mistake`, which replaces those that change one of the same parameters."""
    compatible_mistakes = (m for m in hypothesis if m.changes.keys().isdisjoint(mistake.changes))
    return frozenset([*compatible_mistakes, mistake])
