"""What `diagnose` returns."""

from typing import NamedTuple

from autograd import Source
from autograd.source import describe


class Finding(NamedTuple):
    """One fault: what is wrong, how that is known, what to try, and the user's file and line if there is one."""

    kind: str
    problem: str
    evidence: str
    advice: str
    file: str | None = None
    line: int | None = None

    def at(self, source: Source) -> Finding:
        """The same, at a place in the code."""
        return self._replace(file=source.file, line=source.line)

    def __str__(self) -> str:
        place = [describe(self.file, self.line)] if self.file and self.line else []
        return "\n   ".join([self.problem, self.evidence, *place, f"Try: {self.advice}"])


class Diagnosis(list[Finding]):
    """A list of findings, worst first, which prints as a report."""

    def __repr__(self) -> str:
        return "\n\n".join(f"{i}. {finding}" for i, finding in enumerate(self, 1)) or "Nothing was found wrong."
