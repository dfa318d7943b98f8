"""Trajectories as looping GIFs."""

from collections.abc import Iterator, Mapping
from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor

from stl_gym.errors import StlGymError
from stl_gym.files import PathLike, replacing
from stl_gym.limits import require_memory
from stl_gym.rendering import style
from stl_gym.rendering.frames import HEIGHT, WIDTH, Outcome, Renderer
from stl_gym.rendering.scene import Series, as_list
from stl_gym.world.trajectory import Trajectory

_STEP_MILLISECONDS = 1000 // style.FRAMES_PER_SECOND
_PAUSE_MILLISECONDS = 1600
_EPISODE_MILLISECONDS, _QUICKEST_MILLISECONDS = 16_000, 50
_MOST_STEPS_SHOWN = 250  # of one episode


def save_gif(trajectories: Series | Mapping[str, Series], path: PathLike) -> None:
    """Write one trajectory, several, or a mapping to either, as a looping GIF at ``path``.

    They play one after another, with a frame for each state and a pause on each verdict. An episode of more than
    250 steps shows 250 that are evenly spaced. The trail still passes through every state.
    """
    listed = as_list(trajectories)
    if Path(path).suffix.lower() != ".gif":
        raise StlGymError(f"Cannot save an animation as {str(path)!r}. The name must end in .gif.")
    durations = []
    for trajectory in listed:
        durations += [_pace(trajectory)] * len(_shown_steps(trajectory)) + [_PAUSE_MILLISECONDS]
    require_memory("The GIF", len(durations) * WIDTH * HEIGHT)  # Pillow holds all frames until the end
    worlds = [trajectory.world for trajectory in listed]
    solids = style.SOLID_LOOKS if any(world.has_walls or world.radius for world in worlds) else ()
    images = map(_Palette(style.LOOKS + solids).apply, _frames(listed))
    with replacing(path) as partial:
        next(images).save(
            partial, "GIF", save_all=True, append_images=images, duration=durations, loop=0, optimize=True
        )


def _pace(trajectory: Trajectory) -> int:
    """A frame's milliseconds. Where frames show a clock, a long episode plays faster."""
    if trajectory.world.dt == 1:
        return _STEP_MILLISECONDS
    even = round(_EPISODE_MILLISECONDS // len(trajectory.states), -1)  # a GIF counts hundredths of a second
    return min(max(even, _QUICKEST_MILLISECONDS), _STEP_MILLISECONDS)


def _shown_steps(trajectory: Trajectory) -> list[int]:
    """The steps that get a frame before the verdict's."""
    steps = len(trajectory.states) - 1
    count = min(steps, _MOST_STEPS_SHOWN)
    return [frame * steps // count for frame in range(count)]


def _frames(trajectories: list[Trajectory]) -> Iterator[np.ndarray]:
    renderer = Renderer(trajectories[0].world)
    for trajectory in trajectories:
        if trajectory.world != renderer.world:
            renderer = Renderer(trajectory.world)
        for step in _shown_steps(trajectory):
            yield renderer.frame(trajectory.formula, trajectory.states[: step + 1])
        yield renderer.frame(trajectory.formula, trajectory.states, Outcome.of(trajectory))


class _Palette:
    """The style's own colours, and the blends that smooth edges make of them.

    One palette for all frames keeps still parts still, which makes the file small. Pillow's own matching
    is approximate, and would tint the white.
    """

    def __init__(self, looks: tuple[style.Look, ...]) -> None:
        strokes = [style.INK, style.MUTED, style.TRAIL, style.GOOD, style.BAD]
        fills = [style.PAPER, *(look.fill for look in looks if look.fill)]
        pairs = {(style.PAPER, ink) for ink in strokes} | {(fill, style.TRAIL) for fill in fills}
        for look in looks:
            pairs |= set(product([look.fill or style.PAPER], [look.edge, look.text, look.hatch or style.GRID]))
        ends = np.array([[ImageColor.getrgb(colour) for colour in pair] for pair in sorted(pairs)])
        # One index stays free, for Pillow to mark the pixels that did not change.
        blends = np.linspace(ends[:, 0], ends[:, 1], 255 // len(pairs))
        self._colours = np.unique(blends.round().reshape(-1, 3), axis=0).astype(np.int32)
        self._known = np.zeros(1 << 24, np.uint8)  # for each colour its index plus 1, once it has been seen

    def apply(self, frame: np.ndarray) -> Image.Image:
        packed = np.frombuffer(Image.fromarray(frame).tobytes("raw", "RGBX"), "<u4") & 0xFFFFFF
        new = np.unique(packed[self._known[packed] == 0])
        channels = (new[:, None].astype(np.int32) >> [0, 8, 16]) & 0xFF
        self._known[new] = np.square(channels[:, None] - self._colours).sum(axis=2).argmin(axis=1) + 1
        image = Image.frombytes("P", (WIDTH, HEIGHT), (self._known[packed] - 1).tobytes())
        image.putpalette(self._colours.astype(np.uint8).tobytes())
        return image
