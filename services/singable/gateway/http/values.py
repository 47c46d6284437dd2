"""What several methods take and give."""

from dataclasses import asdict
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from singable.lyrics import Lyrics

NO_NUL = r"^[^\x00]*$"  # PostgreSQL holds none.
Label = Annotated[str, Field(min_length=1, max_length=4096, pattern=NO_NUL)]
PageSize = Annotated[int, Field(ge=1, le=200)]


class Given(BaseModel):
    """A mistyped name is refused, not ignored."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def shown_lyrics(lyrics: Lyrics, *, withhold: bool) -> dict[str, Any]:
    lines = [asdict(line) | ({"text": None} if withhold else {}) for line in lyrics.lines]
    return {"language": lyrics.language, "heard_by": lyrics.heard_by, "lines": lines}
