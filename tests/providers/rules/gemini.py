"""Gemini's generateContent."""

from google.genai.types import Content
from pydantic import ValidationError

from tests.providers.rules.common import Refused, require


def check(contents):
    try:
        turns = [Content.model_validate(each) for each in contents]
    except ValidationError as error:
        raise Refused(f"not of the SDK's shape: {error}") from None
    waiting, before, unsigned = [], None, False
    for turn in turns:
        require(turn.role in ("user", "model"), f"the role {turn.role}")
        require(turn.parts, "a turn without parts")
        require(all(part.model_dump(exclude_none=True) for part in turn.parts), "an empty part")
        answers = [part.function_response for part in turn.parts if part.function_response]
        require([each.name for each in answers] == waiting, "the responses do not match the calls before")
        require(all(each.response is not None for each in answers), "a function response without a response")
        calls = [part for part in turn.parts if part.function_call]
        require(not calls or (before, turn.role) == ("user", "model"), "a call does not follow a user turn")
        if turn.role == "user" and not answers:
            unsigned = False
        unsigned |= bool(calls) and not calls[0].thought_signature
        waiting, before = [part.function_call.name for part in calls], turn.role
    require(not waiting and before == "user", "the last turn is not the user's")
    require(not unsigned, "a call in the open turn lacks its thought signature")
