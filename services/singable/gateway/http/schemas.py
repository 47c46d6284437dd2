"""The parts of JSON requests and replies that several routes share."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from singable.engine import Query
from singable.gateway.http.handlers import HttpCall

NO_NUL = r"^[^\x00]*$"  # PostgreSQL holds none.
Label = Annotated[str, Field(min_length=1, max_length=4096, pattern=NO_NUL)]
PageSize = Annotated[int, Field(ge=1, le=200)]


class Given(BaseModel):
    """The base of every request's model. An unknown name is refused, since it may be a typo."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def shown_lyrics(call: HttpCall, query: Query) -> dict[str, Any]:
    """A query's lines as JSON. Their text is null if they are a stored song's, and withheld."""
    lyrics, withhold = query.lyrics, query.is_stored and call.gateway.withholds_lyrics
    lines = [asdict(line) | ({"text": None} if withhold else {}) for line in lyrics.lines]
    return {"language": lyrics.language, "heard_by": lyrics.heard_by, "lines": lines}
