"""The command that describes, draws and copies a world."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stl_gym.cli import options, output
from stl_gym.errors import StlGymError
from stl_gym.files import creating, require_new_file, require_writable


def world(
    source: Annotated[str, Argument(metavar="WORLD", help=options.WORLDS)],
    out: Annotated[Path | None, Option(metavar="F", help="Write a built-in world as a new TOML file to edit.")] = None,
    figure: options.FigureFile = None,
    as_json: options.AsJson = False,
) -> None:
    """Describe or draw a world, or write a built-in one as TOML."""
    from stl_gym.world.world import BUILT_IN, World

    loaded = World.load(source)
    if out:
        if source not in BUILT_IN:
            raise StlGymError(f"--out writes a built-in world: {', '.join(BUILT_IN)}. {source} is a file already.")
        require_new_file(out)
    require_writable(figure)
    if figure:
        from stl_gym.rendering.figures import plot_world, save_figure

        save_figure(plot_world(loaded), figure)
    if out:
        with creating(out) as partial:
            partial.write_bytes(BUILT_IN[source].read_bytes())
    facts = {"horizon": loaded.horizon, "dt": loaded.dt, "radius": loaded.radius}
    names = {"states": loaded.dynamics.states, "controls": loaded.controls, "regions": loaded.regions}
    names |= {"predicates": loaded.predicates, "obstacles": loaded.obstacles}
    if as_json:
        files = {"out": out and str(out), "figure": figure and str(figure)}
        return output.print_json({"name": loaded.name, **facts, **{key: list(x) for key, x in names.items()}, **files})
    print(f"{loaded.name}: {loaded.horizon:,} steps of {loaded.dt:g} s, and a radius of {loaded.radius:g}.")
    for kind, listed in names.items():
        if listed:
            print(f"{kind.title()}: {', '.join(listed)}")
    if loaded.map:
        print(f"Map: {loaded.map.size[1]:,} by {loaded.map.size[0]:,} cells of {loaded.map.resolution:g}")
    for path in filter(None, (out, figure)):
        print(f"Wrote {path}")
