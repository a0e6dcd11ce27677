"""What a reader says about one image, as the browser sends it and the database keeps it."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from cxrcore.datasets.model import Corners

# The COVID-19 appearance grades of the SIIM-FISABIO-RSNA dataset.
GRADES = {
    "negative": "Negative for pneumonia",
    "typical": "Typical appearance",
    "indeterminate": "Indeterminate appearance",
    "atypical": "Atypical appearance",
}
MAX_BOXES = 200
MAX_COMMENT = 2000

Token = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
# Names a suggested box: the model's, another reader's or an imported one.
SuggestionId = Annotated[str, Field(pattern=r"^(model|reader|imported)[-0-9]{1,40}$")]
# PostgreSQL cannot store a NUL.
Comment = Annotated[
    str, Field(max_length=MAX_COMMENT), AfterValidator(lambda s: s.replace("\0", ""))
]


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class MarkedBox(Strict):
    label: str
    xyxy: Corners
    accepted: SuggestionId | None = None  # the suggestion that this box began as

    @property
    def origin(self) -> str:
        return self.accepted.partition("-")[0] if self.accepted else "drawn"


class Marks(Strict):
    boxes: tuple[MarkedBox, ...] = Field(default=(), max_length=MAX_BOXES)
    labels: tuple[str, ...] = ()  # of the whole image
    finding: Literal["", "none", "unreadable"] = ""
    grade: Literal["", "negative", "typical", "indeterminate", "atypical"] = ""
    comment: Comment = ""
    rejected: tuple[SuggestionId, ...] = Field(default=(), max_length=MAX_BOXES)

    @property
    def classes(self) -> frozenset[str]:
        return frozenset((*self.labels, *(box.label for box in self.boxes)))

    @property
    def complete(self) -> bool:
        return bool(self.classes or self.finding or self.grade)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.finding and self.classes:
            raise ValueError("an image with no finding, or an unreadable one, can have no class")
        return self


class Save(Strict):
    """One autosave. Tokens name states of a read, as hashes name commits."""

    token: Token
    # The saved state that the edit began from ("" for none), and the edits since, any of which
    # may have been saved without the browser hearing so.
    parents: list[Token | Literal[""]] = Field(max_length=500)
    marks: Marks
    done: bool

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.done and not self.marks.complete:
            raise ValueError("a finished read needs a class, a grade, no finding or unreadable")
        return self
