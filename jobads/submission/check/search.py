"""Finding the known mistakes that reproduce a solution's output."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache

from jobads.submission.check.mistakes import Mistake

type Hypothesis = frozenset[Mistake]
type Difference = Counter[str]  # by word, how far a hypothesis's output is from the solution's

# A hypothesis that leaves a difference may match by chance. Each of its mistakes must then:
MIN_EXPLAINED_SIZE = 5  # explain this much of the difference,
MAX_CONTRADICTION_RATIO = 0.125  # predict little that the solution lacks, relative to that,
MAX_UNEXPLAINED_SHARE = 0.1  # and leave at most this share of the solution's output unexplained.


class MistakeSearch:
    """A greedy search among `candidates`. `output_size` counts the solution's words or tokens."""

    def __init__(
        self,
        candidates: Sequence[Mistake],
        compute_difference: Callable[[Hypothesis], Difference],
        output_size: int,
    ) -> None:
        self._candidates, self._output_size = candidates, output_size
        self.get_difference = cache(compute_difference)

    def find_mistakes(self, known_mistakes: Hypothesis = frozenset()) -> Hypothesis:
        """Make the change that best reduces the difference, and repeat.

        The search starts from `known_mistakes`, which need no further evidence.
        """
        hypothesis = known_mistakes
        while self.get_difference(hypothesis):
            best = min([hypothesis, *self._generate_neighbours(hypothesis)], key=self._compute_cost)
            if best == hypothesis:
                break
            hypothesis = best
        while unsupported_mistakes := [
            mistake
            for mistake in self.sort_mistakes(hypothesis - known_mistakes)
            if not self._is_supported(mistake, hypothesis)
        ]:
            reduced_hypotheses = [hypothesis - {mistake} for mistake in unsupported_mistakes]
            hypothesis = min(reduced_hypotheses, key=self._compute_cost)
        return hypothesis

    def describe_mistake(
        self, mistake: Mistake, hypothesis: Hypothesis, subject_format: str
    ) -> tuple[str, str]:
        """Return the problem and the remedy. `subject_format` may contain `{step}`.

        If other mistakes give the same output in its stead, they are all named.
        """
        other_mistakes, difference = hypothesis - {mistake}, self.get_difference(hypothesis)
        alternatives = [
            candidate
            for candidate in self._candidates
            if candidate not in other_mistakes
            and self.get_difference(_add_mistake(other_mistakes, candidate)) == difference
        ]
        problems = [f"{subject_format.format(step=m.step)} {m.problem}." for m in alternatives]
        remedies = dict.fromkeys(alternative.remedy for alternative in alternatives)
        return "\nOr, with the same result, ".join(problems), "\nOr: ".join(remedies)

    def sort_mistakes(self, hypothesis: Hypothesis) -> list[Mistake]:
        """Return the mistakes by step, then in the order of the candidates."""
        mistakes = [mistake for mistake in self._candidates if mistake in hypothesis]
        return sorted(mistakes, key=lambda mistake: mistake.step)

    def _generate_neighbours(self, hypothesis: Hypothesis) -> Iterator[Hypothesis]:
        """Yield `hypothesis` without a mistake, with another, or with another for a step."""
        for mistake in self.sort_mistakes(hypothesis):
            yield hypothesis - {mistake}
        for mistake in self._candidates:
            yield _add_mistake(hypothesis, mistake)
            yield _add_mistake(frozenset(m for m in hypothesis if m.step != mistake.step), mistake)

    def _compute_cost(self, hypothesis: Hypothesis) -> tuple[int, int]:
        return self.get_difference(hypothesis).total(), len(hypothesis)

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
            and difference.total() <= MAX_UNEXPLAINED_SHARE * self._output_size
        )


def _add_mistake(hypothesis: Hypothesis, mistake: Mistake) -> Hypothesis:
    """Add `mistake`, which replaces those that change one of the same parameters."""
    compatible_mistakes = (m for m in hypothesis if m.changes.keys().isdisjoint(mistake.changes))
    return frozenset([*compatible_mistakes, mistake])
