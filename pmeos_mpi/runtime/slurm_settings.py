"""The `[slurm]` table of a job or study."""

import re
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, field_validator, model_validator

# A line break would end an #SBATCH line and start a command.
Line = Annotated[str, Field(pattern=r"^[^\x00-\x1f\x7f]+$")]


class SlurmSettings(BaseModel):
    """What `pmeos submit` asks for. For a study, these are the resources of each part."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)

    ranks: PositiveInt = 4
    nodes: PositiveInt | None = None
    time: str = "01:00:00"
    memory_per_rank: Annotated[str, Field(pattern=r"^[1-9][0-9]*[KMGT]?$")] | None = None
    partition: Line | None = None
    account: Line | None = None
    qos: Line | None = None
    name: Line | None = None
    mpi: Line | None = None
    warning_seconds: Annotated[int, Field(gt=0, le=65535)] = 120
    max_requeues: Annotated[int, Field(ge=0)] = 100
    parts: PositiveInt = 8
    options: list[Line] = []
    setup: list[str] = []

    @field_validator("options")
    @classmethod
    def _are_long_options(cls, options: list[str]) -> list[str]:
        for option in options:
            if not re.fullmatch(r"--[a-z][a-z-]*(=.+)?", option):
                raise ValueError(f"{option!r} is not of the form --name or --name=value")
        return options

    @model_validator(mode="after")
    def _leaves_time_to_work(self) -> Self:
        # SLURM may send the warning up to a minute early.
        if _seconds(self.time) <= self.warning_seconds + 60:
            raise ValueError(
                f"time = {self.time!r} must be over a minute longer than warning_seconds = "
                f"{self.warning_seconds}, or the job would be stopped as soon as it started"
            )
        if self.nodes and self.nodes > self.ranks:
            raise ValueError(f"nodes = {self.nodes} is more than ranks = {self.ranks}")
        return self


def _seconds(limit: str) -> int:
    match = re.fullmatch(r"(?:([0-9]+)-)?([0-9]+(?::[0-9]+){0,2})", limit)
    if not match:
        raise ValueError(f"time = {limit!r} is not a SLURM time limit, such as '30', '04:00:00' or '2-12'")
    days, fields = match[1], [int(field) for field in match[2].split(":")]
    units = (3600, 60, 1) if days or len(fields) == 3 else (60, 1)
    return 86400 * int(days or 0) + sum(field * unit for field, unit in zip(fields, units, strict=False))
