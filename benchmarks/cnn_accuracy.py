"""The CNN alone, as in the maritime paper's Table 5: one frame in, a signed defocus out.

Each seed is a rig with its own focus, start, lighting and pose of the chart.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from benchmarks.tables import Options, Row, Table
from focuslock.inference import DefocusModel, load_defocus_model
from focuslock.sim import aerial_rig
from focuslock_models.aerial_data import unseen_examples
from focuslock_models.examples import Example, defocus_figures

PAPER: Row = {
    "frames from": "the paper's own rig",
    "frames": 1200,
    "mean error": 8.5,
    "RMS error": 11.2,
    "largest error": 28,
    "R2": 0.987,
}


def run(options: Options) -> list[Table]:
    model = load_defocus_model("aerial")
    groups = {
        "a random start": unseen_examples(options.seeds()),
        "within 40 units of focus": unseen_examples(options.seeds(0.4), near=True),
        "a random start, a quarter of the light": _relit(options.seeds(0.2), 0.25),
        "a random start, overexposed": _relit(options.seeds(0.2), 1.8),
    }
    rows = [_row(name, model, examples) for name, examples in groups.items()]
    note = (
        "Errors are in axis units, on the simulated wide lens and chart, on seeds that training"
        " never saw. The sign is counted where there is 1 px of blur or more. The overexposed"
        " frames are brighter than any in training. The paper's figures are on other data."
    )
    return [Table("The CNN alone", [*rows, PAPER], note)]


def _relit(seeds: range, light: float) -> Iterator[Example]:
    for rig in map(aerial_rig, seeds):
        rig.view = replace(rig.view, light=light)
        yield Example(rig.render(rig.error()), rig.error(), rig.lens.blur_per_unit)


def _row(name: str, model: DefocusModel, examples: Iterable[Example]) -> Row:
    seen = list(examples)
    predicted = np.array([model.defocus(example.grey) for example in seen])
    truth = np.array([example.defocus for example in seen])
    errors, sign = np.abs(predicted - truth), defocus_figures(predicted, seen)["sign_accuracy"]
    return {
        "frames from": name,
        "frames": len(seen),
        "mean error": float(errors.mean()),
        "RMS error": float(np.sqrt(np.mean(errors**2))),
        "largest error": float(errors.max()),
        "R2": float(1 - np.mean(errors**2) / truth.var()),
        "sign right, %": None if sign is None else 100 * sign,
    }
