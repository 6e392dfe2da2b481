"""Typed state: what a delta says, and what the graph then holds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from graphmem.model import limits
from graphmem.model.errors import InputError, Refusal
from graphmem.model.ids import label_of
from graphmem.model.text import check_name, to_time

STATE_TYPES = ("preference", "knowledge", "attribute", "judgement", "artifact", "goal")
RELATIONS = ("derived_from", "supersedes", "supports", "follows")

Status = Literal["current", "superseded", "stale"]
STATUSES: tuple[Status, ...] = get_args(Status)

Origin = Literal["agent", "rule", "model", "user"]
ORIGINS: tuple[Origin, ...] = get_args(Origin)
REFLECTED: tuple[Origin, ...] = ("rule", "model")


class Checked(BaseModel):
    """A pydantic model that takes no unknown field, and whose errors are graphmem's."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    def __init__(self, /, **data: Any) -> None:
        try:
            super().__init__(**data)
        except ValidationError as error:
            causes = (
                f"{'.'.join(map(str, each['loc']))}: {each['msg'].removeprefix('Value error, ')}".lstrip(": ")
                for each in error.errors()[:5]
            )
            raise InputError(f"invalid {type(self).__name__}: " + "; ".join(causes)) from None


class Quote(Checked):
    """A citation: an event, and the text in it that is the evidence.

    Give `text`, or a span, or both to choose among repeats. With neither, the whole event is cited.
    A stored quote always has its span.
    """

    event: str
    text: str | None = None
    start: int | None = Field(default=None, ge=0)
    end: int | None = Field(default=None, ge=0)


class State(Checked):
    """Something that the agent holds to be so, and what it rests on."""

    id: str
    type: str
    """`preference`, `knowledge`, `attribute`, `judgement`, `artifact`, `goal`, or a type of your own."""
    summary: str
    content: str | None = None
    purpose: str | None = None
    cites: list[Quote] = Field(default=[], max_length=limits.STATE_REFERENCES)
    """A bare event id cites the whole event."""
    derived_from: list[str] = Field(default=[], max_length=limits.STATE_REFERENCES)
    supersedes: list[str] = Field(default=[], max_length=limits.STATE_REFERENCES)
    supports: list[str] = Field(default=[], max_length=limits.STATE_REFERENCES)
    follows: list[str] = Field(default=[], max_length=limits.STATE_REFERENCES)
    valid_from: datetime | None = None
    valid_until: datetime | None = None
    """The first moment at which it no longer holds."""
    done: bool = False
    """Of a goal: whether it has been reached."""

    @field_validator("id")
    @classmethod
    def _is_a_state_id(cls, value: str) -> str:
        label = label_of(check_name("a state's id", value))
        if label != "State":
            raise ValueError(
                f"{value!r} has the form that {label} ids have; choose one that says what it is about"
            )
        return value

    @field_validator("type")
    @classmethod
    def _is_a_name(cls, value: str) -> str:
        return check_name("a state's type", value)

    @field_validator("summary")
    @classmethod
    def _is_a_line(cls, value: str) -> str:
        if not value.strip() or len(value) > limits.SUMMARY_CHARS:
            raise ValueError(f"must have 1 to {limits.SUMMARY_CHARS:,} characters; put the rest in content")
        return value

    @field_validator("content", "purpose")
    @classmethod
    def _is_within_the_limit(cls, value: str | None) -> str | None:
        if value and len(value) > limits.CONTENT_CHARS:
            raise ValueError(
                f"has more than {limits.CONTENT_CHARS:,} characters; log it as an event and cite it"
            )
        return value

    @field_validator("cites", mode="before")
    @classmethod
    def _takes_bare_ids(cls, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return value
        return [Quote(event=each) if isinstance(each, str) else each for each in value]

    @field_validator("cites", *RELATIONS, mode="before")
    @classmethod
    def _takes_null(cls, value: Any) -> Any:
        """Models that must fill in every field of a schema write null for an empty list."""
        return [] if value is None else value

    @field_validator(*RELATIONS)
    @classmethod
    def _names_each_once(cls, value: list[str]) -> list[str]:
        return list(dict.fromkeys(value))

    @field_validator("valid_from", "valid_until", mode="before")
    @classmethod
    def _is_a_time(cls, value: Any) -> datetime | None:
        return None if value is None else to_time(value)

    @model_validator(mode="after")
    def _ends_after_it_begins(self) -> Self:
        if self.valid_from and self.valid_until and self.valid_until <= self.valid_from:
            raise ValueError("valid_until must be later than valid_from")
        return self


def references_of(state: State) -> Iterator[str]:
    """The states that it points to, by any relation."""
    for relation in RELATIONS:
        yield from getattr(state, relation)


class Cause(Checked):
    """Why a state is stale."""

    reason: Literal["premise_superseded", "result_superseded", "thing_changed", "evidence_forgotten"]
    source: str
    """The ground that moved: a state, or a cited event."""
    by: str | None = None
    """What moved it: the successor, the newest result, or the action's result."""
    path: list[str]
    """From the stale state down to `source`. Of a path of over 100 steps, the two ends."""

    def __str__(self) -> str:
        if self.reason == "premise_superseded" and label_of(self.by or "") == "Event":
            return f"the user retired {self.source}"
        return {
            "premise_superseded": f"{self.source} was superseded by {self.by}",
            "result_superseded": f"{self.by} no longer says what was cited from {self.source}",
            "thing_changed": f"{self.by} changed what {self.source} describes",
            "evidence_forgotten": f"its evidence {self.source} was forgotten",
        }[self.reason]


class StateNode(State):
    """A state as the graph holds it."""

    session: str
    request: str
    step: str
    """The delta event that added it."""
    seq: int
    revised: int
    """The `seq` of the delta that gave it its present form."""
    status: Status = "current"
    cause: Cause | None = None
    superseded_by: str | None = None
    """Its successor, or the event at which the user retired it."""
    origin: Origin = "agent"
    """Who added it: the agent, reflection by `rule` or by a `model`, or the `user` as a correction."""

    @property
    def retired(self) -> bool:
        """Whether the user withdrew it, and put nothing in its place."""
        return label_of(self.superseded_by or "") == "Event"


def copy_with(state: StateNode, **changes: Any) -> StateNode:
    return state.model_copy(update=changes)


@dataclass(frozen=True, slots=True)
class Delta:
    """A change of state. In the log, each state is whole and each quote has its span."""

    add: Sequence[State] = ()
    update: Sequence[State] = ()
    remove: Sequence[str] = ()
    retire: Sequence[str] = ()
    origin: Origin = "agent"

    def __len__(self) -> int:
        return len(self.add) + len(self.update) + len(self.remove) + len(self.retire)

    @property
    def written(self) -> list[State]:
        return [*self.add, *self.update]


@dataclass(frozen=True, slots=True)
class DeltaResult:
    """What became of a delta."""

    id: str | None
    """The event that logged it. None if it changed nothing."""
    seq: int | None
    added: tuple[str, ...] = ()
    updated: tuple[str, ...] = ()
    removed: tuple[str, ...] = ()
    refused: tuple[Refusal, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class StateFilter:
    """Which states to read. Every condition that is given must hold."""

    ids: Sequence[str] | None = None
    session: str | None = None
    request: str | None = None
    types: Sequence[str] | None = None
    statuses: Sequence[str] | None = None

    def admits(self, state: StateNode) -> bool:
        return (
            (self.ids is None or state.id in self.ids)
            and self.session in (None, state.session)
            and self.request in (None, state.request)
            and (self.types is None or state.type in self.types)
            and (self.statuses is None or state.status in self.statuses)
        )
