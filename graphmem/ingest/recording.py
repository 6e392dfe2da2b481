"""What every route logs of a part."""

from graphmem.messages.model import Part
from graphmem.model.events import Draft, Event


def draft_of(part: Part, session: str, key: str, *, isolated: bool) -> Draft:
    return Draft(
        session=session,
        kind=part.kind,
        payload=part.payload,
        key=key,
        role=part.role,
        name=part.name,
        tool=part.tool,
        error=part.error,
        at=part.at,
        fields=part.fields,
        injected=part.injected,
        isolated=isolated,
        starts=part.starts,
    )


def is_asked(said: Event | Part) -> bool:
    return said.kind == "message" and said.role in ("user", "system", "developer") and not said.injected
