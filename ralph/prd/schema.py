"""The dialect that Ralph writes, as a pydantic model. templates/prd.schema.json is generated from it."""

import json
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from ralph.errors import RalphError
from ralph.prd import graph
from ralph.prd.story import normalise


class UserStory(BaseModel):
    model_config = ConfigDict(extra="allow")

    id: str = Field(min_length=1, description="Unique in the PRD.")
    category: str = Field("functional", description="technical, functional or ui.")
    story: str = Field(min_length=1, description="What to build, in one line.")
    steps: list[str] = Field([], description="How to go about it.")
    acceptance: str = Field("", description="What must be true when it is done, one criterion a line.")
    priority: int | float | None = Field(None, description="Lower runs first.")
    dependsOn: list[str] = Field([], description="The ids of stories that must land first.")
    closes: int | None = Field(None, description="The GitHub issue that its commit and the pull request close.")
    checks: list[str] = Field([], description="Commands that this story must pass, beside the project's.")
    model: str | None = Field(None, description="The model for this story.")
    tdd: bool | None = Field(None, description="Overrides the tdd setting for this story.")
    allowTestChanges: bool = Field(False, description="This story may change or delete tests, with no reviewer.")
    passes: bool | str = Field(False, description="Ralph sets this to true when the story has landed.")
    notes: str = Field("", description="Ralph adds the commit and what was learned.")


class Prd(BaseModel):
    model_config = ConfigDict(extra="allow", title="Ralph PRD")

    branchName: str = Field("", description="Default: ralph/NAME.")
    proposedChecks: list[str] = Field([], description="Checks that count from the first time they pass.")
    convertedFrom: str = Field("", description="A hash of prd.md, by which Ralph notices that it has changed.")
    userStories: list[UserStory] = Field(min_length=1)

    @model_validator(mode="after")
    def _forms_a_graph(self) -> Self:
        try:
            graph.link([normalise(story.model_dump()) for story in self.userStories])
        except RalphError as error:
            raise ValueError(str(error)) from error
        return self


def json_schema() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Prd.model_json_schema()}
    return json.dumps(schema, indent=2) + "\n"
