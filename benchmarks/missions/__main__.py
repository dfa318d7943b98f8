"""Plan missions on floor plans, judge each plan independently, and print Markdown tables.

From the repository's root, on an otherwise idle machine:

    pip install -e . -r benchmarks/requirements.txt
    python -m benchmarks.missions [SECTION...] [--map depot.yaml] [--json FILE]

The depot map comes with Nav2. Times are those of `stl_gym.plan` in a new `World`, once compiled.
The default seed and `flatworld` are test sets. While changing the planner, use `--seed 1` and name other sections.
"""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name

from benchmarks.missions.generator import HELD_OUT_SEED
from benchmarks.speed.report import machine

# Each function takes the options and yields tables. It is imported on demand, so only `ompl` needs OMPL.
SECTIONS = {
    "generated": ("solving:generated", "mazes, keys, rooms, windows, patrols and more, for all vehicles"),
    "warehouse": ("solving:warehouse", "each task for each vehicle, at two step sizes"),
    "doors": ("solving:doors", "five keys and five doors"),
    "depot": ("solving:depot", "a tour of four stops on an occupancy map"),
    "nested": ("solving:nested", "a nested formula over nine discs"),
    "flatworld": ("solving:published", "the five tasks of DeepLTL's FlatWorld"),
    "quality": ("quality:run", "lengths over the shortest path"),
    "ompl": ("ompl_peer:run", "single goals, beside OMPL"),
}


def parse_arguments():
    parser = argparse.ArgumentParser(
        "python -m benchmarks.missions",
        description=__doc__,
        epilog="sections:\n" + "\n".join(f"  {name:12}{about}" for name, (_, about) in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", nargs="*", metavar="SECTION", help="all by default")
    parser.add_argument("--seed", type=int, default=HELD_OUT_SEED, help="of the missions in generated and quality")
    parser.add_argument("--count", type=int, default=300, help="how many missions to generate")
    parser.add_argument("--only", type=int, nargs="+", metavar="NUMBER", help="just these generated missions")
    parser.add_argument("--seeds", type=int, default=10, help="the planner's seeds for each fixed case")
    parser.add_argument("--map", type=Path, metavar="FILE", help="the depot map's YAML file")
    parser.add_argument("--against", type=Path, metavar="FOLDER", help="another checkout, to time on nested")
    parser.add_argument("--cap", type=float, default=5, metavar="SECONDS", help="the most for one run of OMPL")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    options = parser.parse_args()
    for name in set(options.sections) - set(SECTIONS):
        parser.error(f"there is no section {name!r}; choose from {', '.join(SECTIONS)}")
    if options.map and not options.map.is_file():
        parser.error(f"there is no file {options.map}")
    if options.against and not (options.against / "stl_gym").is_dir():
        parser.error(f"{options.against} is not a checkout of stl-gym")
    return options


def main():
    options = parse_arguments()
    results = {"machine": machine(), "sections": {}}
    print("\n".join(f"- **{name}:** {value}" for name, value in results["machine"].items()))
    for name in options.sections or SECTIONS:
        for table in resolve_name(f"benchmarks.missions.{SECTIONS[name][0]}")(options):
            print(f"\n{table.markdown()}", flush=True)
            results["sections"].setdefault(name, []).append(asdict(table))
            if options.json:
                options.json.write_text(json.dumps(results, indent=1) + "\n")


if __name__ == "__main__":
    main()
