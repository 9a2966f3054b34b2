"""Run benchmarks, print their tables, and write them as JSON and a plot."""

import argparse
import json
import os
import platform
import resource
from dataclasses import asdict
from importlib import import_module
from pathlib import Path

import numpy as np

from benchmarks.plots import plot_comparisons
from benchmarks.tables import Options, Table

# With CONFIG, the real rig alone is profiled unless others are named.
BENCHMARKS = (
    "aerial",
    "unknown_rigs",
    "stacks",
    "hostile",
    "cases",
    "ablation",
    "two_cameras",
    "campaign",
    "cnn_accuracy",
    "iqa",
    "inference",
    "measures",
    "host_time",
    "serial_moves",
    "serial_faults",
    "calibration",
    "sweep_reading",
    "day",
    "service",
    "real_rig",
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=BENCHMARKS, metavar="NAME", help="some of: %(choices)s"
    )
    parser.add_argument("--runs", type=int, default=Options.runs, help="scales every benchmark")
    parser.add_argument("--stacks", type=Path, help="a folder of real stacks")
    parser.add_argument("--cases", type=Path, help="a Python file of rigs with faults")
    parser.add_argument("--config", type=Path, help="a real rig's rig.toml")
    parser.add_argument("--out", type=Path, default=Path("build/bench"))
    args = parser.parse_args()
    if args.stacks and not any(args.stacks.glob("*/source.json")):
        parser.error(f"{args.stacks} holds no folder with a source.json")
    if args.cases and not (args.cases.is_file() and args.cases.suffix == ".py"):
        parser.error(f"{args.cases} is not a Python file")
    options = Options(args.runs, stacks=args.stacks, config=args.config, cases=args.cases)
    args.out.mkdir(parents=True, exist_ok=True)
    machine = {
        "machine": platform.machine(),
        "cores": os.cpu_count(),
        "python": platform.python_version(),
    }
    tables: list[Table] = []
    for name in args.only or (["real_rig"] if args.config else BENCHMARKS):
        for table in import_module(f"benchmarks.{name}").run(options):
            print(table.markdown(), end="\n\n", flush=True)
            tables.append(table)
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        record = {
            "version": 1,
            **machine,
            "peak_memory_mb": peak_mb,
            "tables": [*map(asdict, tables)],
        }
        (args.out / "results.json").write_text(
            json.dumps(record, indent=1, default=np.generic.item)
        )
    plotted = plot_comparisons(tables, args.out / "comparisons.png")
    print(f"Wrote {args.out / 'results.json'}" + " and comparisons.png" * plotted)


if __name__ == "__main__":
    main()
