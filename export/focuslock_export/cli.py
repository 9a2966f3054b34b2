"""The `focuslock-export` command. Exit status: 0 done, 1 a check failed, 2 bad input, 3 I/O."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from focuslock.cli import OK, Parser
from focuslock.inference.backends import SHIPPED
from focuslock_models.commands import positive, reporting_errors

if TYPE_CHECKING:
    from focuslock_export.exporting import Report

CHECK_FAILED = 1


def main(argv: Sequence[str] | None = None) -> int:
    parser = Parser(
        prog="focuslock-export",
        description="Convert networks for the RK3588's NPU, and check each conversion.",
    )
    parser.add_argument(
        "models",
        nargs="*",
        default=SHIPPED,
        metavar="MODEL",
        help="a shipped model's name, a training's folder, a .onnx or a checkpoint.pt"
        f" (default: {' and '.join(SHIPPED)})",
    )
    parser.add_argument("--out", type=Path, default=Path("build"), help="folder (default: build)")
    parser.add_argument("--precision", choices=("fp16", "int8"), default="fp16")
    parser.add_argument(
        "--frames",
        type=Path,
        metavar="SWEEP",
        help="frames from across the focus range, for the checks and int8's calibration"
        " (default: those that training kept, or else simulated ones)",
    )
    parser.add_argument(
        "--bound",
        type=positive(float),
        help="the most that the NPU's answer may differ by, in axis units or score",
    )
    args = parser.parse_args(argv)

    def run() -> int:
        from focuslock_export.checks import ExportError
        from focuslock_export.exporting import export

        for model in args.models:
            print(f"converting {model} ...", flush=True)
            try:
                print(describe(export(model, args.out, args.precision, args.frames, args.bound)))
            except ExportError as error:
                print(f"{parser.prog}: {model} was not exported: {error}", file=sys.stderr)
                return CHECK_FAILED
        return OK

    return reporting_errors(parser.prog, run)


def describe(report: "Report") -> str:
    manifest, (on_npu, on_cpu) = report.manifest, report.placement
    assert manifest.npu
    unit = "units" if manifest.network == "mobilenetv2" else "of score"
    onnx, rknn = report.onnx_differences, report.rknn_differences
    from_pytorch = (
        ""
        if onnx is None
        else (
            f"    ONNX Runtime from PyTorch: mean {onnx.mean():.2g}, most {onnx.max():.2g} {unit}\n"
        )
    )
    return (
        f"{report.model}: {manifest.npu.precision}, for librknnrt.so {manifest.npu.toolkit}\n"
        f"  size: {manifest.size_bytes / 1e6:.1f} MB (ONNX: {report.onnx_bytes / 1e6:.1f} MB)\n"
        f"  operations: {on_npu} on the NPU, {len(on_cpu)} on the CPU"
        f"{' (the Reshape of the output)' if on_cpu else ''}\n"
        f"  differences over {len(rknn)} frames:\n"
        f"{from_pytorch}    RKNN simulator from ONNX Runtime: mean {rknn.mean():.2g},"
        f" most {rknn.max():.2g} {unit} (bound {report.bound:.2g})"
    )
