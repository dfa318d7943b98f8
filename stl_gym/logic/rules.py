"""The rules by which a verdict is reached. `lowering` applies them, and `docs/logic.md` gives examples."""

from enum import StrEnum

from stl_gym.errors import require_known


class Rules(StrEnum):
    """Which of two rules apply on top of textbook discrete-time STL.

    The whole path counts: a formula that restricts the position at two consecutive steps restricts the straight
    path between them. A triggered duty must be done: a window under a trigger is cut at the end of the trace.
    """

    STRICT = "strict"  # both
    SAMPLED = "sampled"  # only the samples count
    FORGIVING = "forgiving"  # a duty that falls after the end is forgiven
    CLASSIC = "classic"  # neither, as in the published suites

    @staticmethod
    def named(name: str) -> "Rules":
        """The rules of this name. An unknown one raises, with a hint."""
        require_known("rules", name, (rules.value for rules in Rules))
        return Rules(name)

    @property
    def whole_path(self) -> bool:
        """Whether the straight path between samples counts."""
        return self in (Rules.STRICT, Rules.FORGIVING)

    @property
    def duties(self) -> bool:
        """Whether a triggered duty must be done before the trace ends."""
        return self in (Rules.STRICT, Rules.SAMPLED)

    @property
    def at_samples(self) -> "Rules":
        """The same, without the path between the samples."""
        return Rules.SAMPLED if self.duties else Rules.CLASSIC
