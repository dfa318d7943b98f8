"""Time stl-gym beside its peers, check that they give the same answers, and print Markdown tables.

From the repository's root, on an otherwise idle machine:

    pip install -e ".[ipopt,baselines]" -r benchmarks/requirements.txt
    python -m benchmarks.speed [CASE...] [--quick] [--json FILE]

The first run also waits some minutes for stljax to compile; the results are kept in ~/.cache/stl-gym.
The exit status is 1 if any answers differ. A missed target is only reported.
"""

import argparse
import json
import sys
import time
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

from benchmarks.speed.checks import MismatchError
from benchmarks.speed.report import machine
from benchmarks.speed.timing import settle

# Each is a module whose `run(quick)` yields tables. It is imported on demand, so a case needs only its own peers.
CASES = {
    "suite": "the 369 formulas, against stlcg++ and stljax",
    "grid": "one formula at many sizes, against stlcg++ and stljax",
    "long_trace": "a million samples, against RTAMT",
    "monitoring": "steps, blocks and whole traces, against SENTIL, mstlo and Reelay; and StlReward",
    "bans": "the whole path beside the samples alone",
    "planning": "the 369 formulas, against IPOPT",
    "scenarios": "three other worlds, against stlpy",
    "training": "rollouts a second and the whole command, against the paper's stack",
    "environments": "single and vector, against Pendulum-v1 and CartPole-v1",
    "first_use": "cold and warm starts",
    "width": "every interface on small and ten times larger inputs",
    "cuda": "the GPU beside the CPU, if there is one",
}


def parse_arguments():
    parser = argparse.ArgumentParser(
        "python -m benchmarks.speed",
        description=__doc__,
        epilog="cases:\n" + "\n".join(f"  {name:14}{about}" for name, about in CASES.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("cases", nargs="*", metavar="CASE", help="all by default")
    parser.add_argument("--quick", action="store_true", help="small subsets, to see that everything runs")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the figures here")
    arguments = parser.parse_args()
    for name in set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {name!r}; choose from {', '.join(CASES)}")
    return arguments


def main():
    arguments = parse_arguments()
    results = {"machine": machine(), "quick": arguments.quick, "cases": {}, "mismatches": []}

    def save():
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1) + "\n")

    save()  # a bad path should fail now, not after the first case
    print("\n".join(f"- **{name}:** {value}" for name, value in results["machine"].items()))
    if arguments.quick:
        print("\nThis is a quick run on subsets. The targets are meant for the full run.")
    for name in arguments.cases or CASES:
        settle()
        began, tables = time.perf_counter(), []
        try:
            for table in import_module(f"benchmarks.speed.{name}").run(arguments.quick):
                print(f"\n{table.markdown()}", flush=True)
                tables.append(asdict(table))
        except MismatchError as error:
            results["mismatches"].append(f"{name}: {error}")
            print(f"\n**FAILED, {name}:** {error}", flush=True)
        results["cases"][name] = {"seconds": time.perf_counter() - began, "tables": tables}
        print(f"[{name} took {results['cases'][name]['seconds']:.0f} s]", file=sys.stderr)
        save()
    if results["mismatches"]:
        sys.exit("\n".join(["The answers differ.", *results["mismatches"]]))


if __name__ == "__main__":
    main()
