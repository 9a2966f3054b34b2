"""Rigs from a Python file outside the project, with a row for each of its cases.

The file defines `Rig(seed)`, `TOLERANCE` and `CASES`. A rig is both camera and axis. It holds
`options` for `autofocus`, and the true positions `lens` and `focus`. Each case is a function that
gives a rig one fault.
"""

from functools import cache, partial
from importlib.util import module_from_spec, spec_from_file_location
from itertools import product
from pathlib import Path
from types import ModuleType

from benchmarks.hostile_runs import JUDGING, Verdict, false_seeds, in_parallel, tally
from benchmarks.tables import Options, Row, Table
from focuslock import autofocus

SHARE = 0.08  # of `Options.runs`, for each case


def run(options: Options) -> list[Table]:
    if options.cases is None:
        return []
    names = [case.__name__ for case in _load(options.cases).CASES]
    verdicts = in_parallel(partial(trial, options.cases), product(names, options.seeds(SHARE)))
    rows: list[Row] = [
        {"case": name} | tally([v for v in verdicts if name in v.faults]) for name in names
    ]
    return [Table(f"Cases in `{options.cases.name}`", rows, f"{JUDGING} {false_seeds(verdicts)}")]


def trial(path: Path, job: tuple[str, int]) -> Verdict:
    """Focus the rig that a case's name and a seed give."""
    (name, seed), module = job, _load(path)
    rig = module.Rig(seed)
    next(case for case in module.CASES if case.__name__ == name)(rig)
    frames, capture = 0, rig.capture

    def counted() -> object:
        nonlocal frames
        frames += 1
        return capture()

    rig.capture = counted
    result = autofocus(rig, rig, tolerance=None if seed % 2 else module.TOLERANCE, **rig.options)
    return Verdict.of(
        result,
        seed=seed,
        faults=(name,),
        frames=frames,
        error=rig.lens - rig.focus,
        tolerance=module.TOLERANCE,
    )


@cache
def _load(path: Path) -> ModuleType:
    spec = spec_from_file_location(path.stem, path)
    if spec is None or spec.loader is None:
        raise ValueError(f"{path} is not a Python file")
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
