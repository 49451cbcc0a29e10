"""One participant's trial on one picture, as it is stored."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Trial:
    """A trial. Times are the browser's, in milliseconds, or None if a reload interrupted them."""

    picture: int
    path: list[list[float]]  # where the eye landed, from -1 to 1
    targets: list[list[float]] = field(default_factory=list)  # where the person clicked
    durations: list[float | None] = field(default_factory=list)  # of the finished glimpses
    answer: int | None = None
    time: float | None = None  # from the first glimpse to the answer
    right: bool | None = None  # None until the trial is over

    @property
    def is_over(self) -> bool:
        return self.right is not None
