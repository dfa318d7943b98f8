"""A judgement in sentences, for the terminal and for reports."""

from stl_gym.logic.formula import Past
from stl_gym.workflows.checking.judgement import Judgement, Violation

MOST_PRINTED = 20  # violations


def verdict_text(judgement: Judgement) -> str:
    bound = ("at least " if judgement.satisfied else "at most ") * judgement.is_short
    return f"{'Satisfied' if judgement.satisfied else 'Not satisfied'}: robustness {bound}{judgement.robustness:.12g}"


def time_text(judgement: Judgement) -> str:
    clock = judgement.trace.clock
    return clock.describe() if clock else "No time column was checked; each row is one step."


def cause_text(judgement: Judgement) -> str:
    """The collision and the duty that failed, if any, and the atom that decides."""
    reason, trace, time = judgement.reasons[-1], judgement.trace, judgement.times[-1]
    digits = 7 if judgement.between_samples else 12  # a place between samples is found by a search
    values = ", ".join(
        f"{name} = {value!r}" if isinstance(value, str) else f"{name} = {value:.{digits}g}"
        for name, value in judgement.values.items()
    )
    beyond = "before the start" if isinstance(reason.subformula, Past) else "past the end"
    cause = f", which looks {beyond} of the trace" if judgement.decided_by_the_end else values and f", where {values}"
    place = trace.place(reason.step)
    when = f"on the path from {place} to step {reason.step + 1}" if judgement.between_samples else f"at {place}"
    stamp = f", at {trace.timer.stamp(time)}" if trace.timer and time is not None else ""
    duty = f"{judgement.duty.describe(trace.place)}\n" if judgement.duty else ""
    collision = f"{judgement.collision.describe()}\n" if judgement.collision else ""
    return f"{collision}{duty}Decided by {reason.subformula} {when}{cause}{stamp}."


def stretch_text(judgement: Judgement, violation: Violation, with_steps: bool = True) -> str:
    """Where a violation lies: in the log's own time if it has one, and in steps."""
    first, last, start, end, _ = violation
    steps, clock = f"step {first}" if first == last else f"steps {first} to {last}", judgement.trace.timer
    if clock is None or start is None or end is None:
        return steps
    times = clock.stamp(start) if start == end else f"{clock.stamp(start)} to {clock.stamp(end)}"
    return f"{times} ({steps})" if with_steps else times


def violations_text(judgement: Judgement, most: int) -> str:
    """A line for each of the first violations."""
    violations = judgement.violations
    lines = [f"Violated over {len(violations):,} interval(s):"] * bool(violations)
    lines += [f"  {stretch_text(judgement, each)}: robustness {each.robustness:.6g}" for each in violations[:most]]
    return "\n".join(lines + [f"  and {len(violations) - most:,} more, which --json lists"] * (len(violations) > most))
