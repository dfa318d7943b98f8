"""An agent written by hand: it reads the formula, and steers for its goals in turn.

Score it beside the shipped one, from this folder:  stl-gym evaluate scripted_agent:Steering stl2vec
"""

import numpy as np

import stl_gym
from stl_gym.logic.formula import Or, Region, Until


class Steering:
    def reset(self, formulas, world):
        """Called before each batch of episodes, with a formula for each row of the observations."""
        centres = {name: shape.outline().mean(axis=0) for name, shape in world.regions.items()}
        self.goals = np.array([[centres[name] for name in first_and_last_goal(formula)] for formula in formulas])

    def predict(self, observation, state=None, episode_start=None, deterministic=False):
        position, heading, clock = observation[:, :2], np.arctan2(*observation[:, 2:4].T), observation[:, 4]
        across, up = (np.where(clock[:, None] < 0.5, self.goals[:, 0], self.goals[:, 1]) - position).T
        error = (np.arctan2(across, up) - heading + np.pi) % (2 * np.pi) - np.pi
        speed = np.clip(np.hypot(across, up) * np.cos(error), 0, 1.5)
        return np.stack([speed / 0.75 - 1, np.clip(error, -1, 1)], axis=1), None


def first_and_last_goal(formula):
    if isinstance(formula, Or):
        formula = formula.operands[0]
    names = [part.name for part in formula.walk() if isinstance(part, Region)]
    guarded = any(isinstance(part, Until) for part in formula.walk())
    return (names[-1], names[0]) if guarded else (names[0], names[-1])


if __name__ == "__main__":
    result = stl_gym.evaluate(Steering)
    print(f"mean robustness {result.mean_robustness:.3f}, satisfied {result.share_satisfied:.1%}")
