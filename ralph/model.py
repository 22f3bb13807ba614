"""The base of every document that Ralph stores, or hands to a worker."""

import json
import os
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from ralph.redaction import mask

Text = Annotated[str, StringConstraints(strip_whitespace=True, pattern=r"^[^\x00]+$")]
Amount = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Prose = Annotated[str, AfterValidator(lambda text: mask(text))]
"""Words of an agent, a command or a person, as against a name that Ralph must find again. It holds no secret."""


class Model(BaseModel):
    """Unknown fields are ignored, so that what a later release has added costs a reader nothing."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    # pydantic's own JSON refuses lone surrogates, which PRDs and file names that are not UTF-8 have.
    def to_json(self) -> str:
        return json.dumps(self.model_dump(), default=os.fspath)

    @classmethod
    def from_json(cls, data: str | bytes) -> Self:
        return cls.model_validate(json.loads(data))
