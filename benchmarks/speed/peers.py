"""The same formulas in stlcg++ and stljax, in float32, batched with ``vmap`` and, for stljax, under ``jit``.

`own` and `every` prepare all that can be prepared, and return the call to time.
"""

import os
from functools import partial, reduce
from pathlib import Path

import numpy as np
import torch

from stl_gym.logic import formula as f
from stl_gym.logic.syntax.expression import Number, Signal


class Peer:
    """Both libraries name their operators alike, so one translation serves both."""

    def __init__(self, operators, arrays, suffix=""):
        self.operators, self.arrays, self.suffix = operators, arrays, suffix

    def scorers(self, engine, beta):
        """For each of an engine's formulas, a function from one trace to its robustness."""
        options = {} if beta is None else {"approx_method": "logsumexp", "temperature": beta}
        return [partial(self._translate(formula, engine, options).robustness, **options) for formula in engine.formulas]

    def _translate(self, formula, engine, options):
        stl, inner = self.operators, partial(self._translate, engine=engine, options=options)
        match formula:
            case f.Region(name):
                # One predicate for the four sides spares the peer a dozen small operations.
                box = self.arrays.asarray(engine.world.regions[name].numbers)
                return stl.Predicate(name, partial(self._depth, low=box[::2], high=box[1::2], options=options)) > 0.0
            case f.Comparison(Signal(name), ">", Number(threshold)):
                column = engine.signals.index(name)
                return stl.Predicate(name, lambda trace: trace[:, column]) > threshold
            case f.Not(operand):
                return stl.Negation(inner(operand))
            case f.Junction(operands):
                return reduce(stl.And if isinstance(formula, f.And) else stl.Or, map(inner, operands))
            case f.Eventually(operand, interval) | f.Always(operand, interval):
                return getattr(stl, type(formula).__name__ + self.suffix)(inner(operand), list(interval))
            case f.Until(left, right, interval):
                return getattr(stl, "Until" + self.suffix)(inner(left), inner(right), list(interval))
        raise NotImplementedError(f"The benchmarks cannot translate {formula}.")

    def _depth(self, trace, low, high, options):
        position = trace[:, :2]
        return self.operators.minish(self.arrays.concatenate([position - low, high - position], 1), 1, False, **options)


class Stlcgpp(Peer):
    name = "stlcg++"

    def __init__(self):
        from stlcgpp import formula

        super().__init__(formula, torch)

    def own(self, engine, states, beta):
        """Robustness and gradient, for states of shape ``(formulas, trajectories, samples, signals)``."""
        scorers = [torch.vmap(scorer) for scorer in self.scorers(engine, beta)]
        tensor = torch.tensor(states, dtype=torch.float32, requires_grad=True)

        def call():
            scores = torch.stack([scorer(own) for scorer, own in zip(scorers, tensor.unbind(), strict=True)])
            return scores.detach(), torch.autograd.grad(scores.sum(), tensor)[0]

        return call

    def every(self, engine, states):
        """Exact robustness of ``(trajectories, samples, signals)`` on every formula."""
        scorers, tensor = self.scorers(engine, None), torch.tensor(states, dtype=torch.float32)
        batched = torch.vmap(lambda trace: torch.stack([scorer(trace) for scorer in scorers]))
        return torch.no_grad()(lambda: batched(tensor))


class Stljax(Peer):
    """``recurrent`` takes the operators that scan the trace in place of the default ones, which mask it."""

    def __init__(self, recurrent=False):
        import jax
        from stljax import formula

        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "stl-gym" / "benchmarks-jax"
        jax.config.update("jax_platforms", "cpu")
        jax.config.update("jax_compilation_cache_dir", str(cache))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.1)
        super().__init__(formula, jax.numpy, "Recurrent" * recurrent)
        self.jax, self.recurrent, self.name = jax, recurrent, "stljax, recurrent" if recurrent else "stljax"

    def own(self, engine, states, beta):
        jax, scorers = self.jax, self.scorers(engine, beta)

        def total(states):
            states = states[:, :, ::-1] if self.recurrent else states  # those operators read time backwards
            pairs = zip(scorers, jax.numpy.unstack(states), strict=True)
            scores = jax.numpy.stack([jax.vmap(scorer)(own) for scorer, own in pairs])
            return scores.sum(), scores

        return self._compiled(lambda states: jax.grad(total, has_aux=True)(states)[::-1], states)

    def every(self, engine, states):
        jax, scorers = self.jax, self.scorers(engine, None)
        return self._compiled(jax.vmap(lambda trace: jax.numpy.stack([scorer(trace) for scorer in scorers])), states)

    def _compiled(self, function, states):
        jitted, array = self.jax.jit(function), self.jax.numpy.asarray(states, np.float32)
        return lambda: self.jax.block_until_ready(jitted(array))
