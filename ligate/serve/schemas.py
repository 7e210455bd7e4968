"""The bodies of the HTTP API, for OpenAPI. A document is a line of Ligate's JSONL."""

from typing import Any

from pydantic import BaseModel, ConfigDict, Field, StrictInt


class _Open(BaseModel):
    model_config = ConfigDict(extra="allow")


class GivenMention(_Open):
    start: StrictInt = Field(ge=0, description="In characters (code points), from 0.")
    end: StrictInt = Field(ge=1, description="Excluded.")
    type: str | None = Field(None, description="Keeps the search to this semantic group.")


class GivenDocument(_Open):
    text: str
    id: str | int | None = None
    mentions: list[GivenMention] | None = Field(None, description="Left out, they are found.")


class Given(BaseModel):
    model_config = ConfigDict(extra="forbid")

    documents: list[GivenDocument] = Field(
        max_length=1000, examples=[[{"text": "A girl with seizures."}]]
    )


class Candidate(BaseModel):
    id: str
    name: str
    score: float


class LinkedMention(_Open):
    start: int
    end: int
    text: str
    ids: list[str] = Field([], description="Several for a composite, and none for an abstention.")
    name: str | None = None
    confidence: float | None = None
    calibrated: bool | None = None
    negated: bool | None = Field(None, description="Null where that was not assessed.")
    candidates: list[Candidate] = []
    evidence: dict[str, Any] = {}


class LinkedDocument(_Open):
    id: str | int
    text: str
    mentions: list[LinkedMention]


class Linked(BaseModel):
    documents: list[LinkedDocument]


class Concept(BaseModel):
    id: str
    name: str
    aliases: list[str]
    alt_ids: list[str]
    definition: str
    types: list[str]
    groups: list[str]
    species: str
    parents: list[str]
    children: list[str]


class Health(BaseModel):
    status: str
    version: str


class Problem(BaseModel):
    detail: str
