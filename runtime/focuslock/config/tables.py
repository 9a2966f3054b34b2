"""The building blocks of rig.toml's tables."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, Strict, ValidationInfo


def _beside_the_file(path: Path, info: ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "."), path.expanduser())


def _rising(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] >= ends[1]:
        raise ValueError(f"the first number must be below the second, but they are {list(ends)}")
    return ends


Flag = Annotated[bool, Strict()]
Whole = Annotated[int, Strict()]
Count = Annotated[Whole, Field(gt=0)]
Number = Annotated[float, Strict(), Field(allow_inf_nan=False)]
Positive = Annotated[Number, Field(gt=0)]
NonNegative = Annotated[Number, Field(ge=0)]
Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00-\x1f]*$")]
Range = Annotated[tuple[Number, Number], AfterValidator(_rising)]
FilePath = Annotated[Path, AfterValidator(_beside_the_file)]
"""A relative path starts from the folder of rig.toml."""


class Table(BaseModel):
    """Refuses unknown keys. A validator that spans keys begins its message with "key: "."""

    model_config = ConfigDict(extra="forbid", frozen=True)
