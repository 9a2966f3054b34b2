"""The ways in which a conversion goes wrong while the toolkit reports success."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import onnx

CONTROL_FLOW = {"If", "Loop", "Scan"}
# A row of the log's "Network Layer Information Table": number, type, data type, target.
_ROW = re.compile(r"^D RKNN: \[[\d:.]+\] +\d+ +(\w+) +\w+ +(NPU|CPU|GPU) ", re.MULTILINE)


class ExportError(Exception):
    """The model did not convert faithfully. The message is one line and names the cause."""


class Placement(NamedTuple):
    """How many operations run on the NPU, and the types of those that do not."""

    npu: int
    cpu: list[str]


def check_graph(model: Path) -> None:
    nodes = [node for node in onnx.load(model).graph.node if node.op_type in CONTROL_FLOW]
    if nodes:
        raise ExportError(
            f"the graph has an ONNX {nodes[0].op_type} node ({nodes[0].name}), and the toolkit may"
            " drop what lies behind it; a .squeeze() is the usual source"
        )


def check_log(log: str) -> Placement:
    """Refuse register overflows, which the simulator does not show, and computing on the CPU."""
    overflows = [line for line in log.splitlines() if "REGTASK" in line]
    if overflows:
        raise ExportError(
            f"{len(overflows)} REGTASK overflows: a tensor is too large for the NPU's registers"
            f" ({overflows[0].strip()})"
        )
    rows = [row for row in _ROW.findall(log) if row[0] not in ("InputOperator", "OutputOperator")]
    if not rows:
        raise ExportError("the toolkit's log does not say where each operation runs")
    # A last Reshape only relabels the few output values.
    computing = rows[:-1] if rows[-1][0] == "Reshape" else rows
    strays = Counter(kind for kind, target in computing if target != "NPU")
    if strays:
        listed = ", ".join(f"{count} {kind}" for kind, count in strays.items())
        raise ExportError(f"operations would run on the CPU: {listed}")
    cpu = [kind for kind, target in rows if target != "NPU"]
    return Placement(len(rows) - len(cpu), cpu)


def check_parity(name: str, got: np.ndarray, wanted: np.ndarray, bound: float) -> np.ndarray:
    """Return the differences, frame by frame, if none is beyond `bound`."""
    differences = np.abs(got - wanted)
    if not differences.max() <= bound:  # NaN fails too.
        raise ExportError(f"{name} by up to {differences.max():.3g}; the bound is {bound:.3g}")
    return differences
