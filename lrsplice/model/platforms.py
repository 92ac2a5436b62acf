"""The platforms on which a study measures its samples."""

from typing import Literal, NamedTuple

PlatformName = Literal["short", "array", "abundance", "long"]


class Platform(NamedTuple):
    name: PlatformName  # in options, file names and stored studies
    words: str  # in sentences
    column: str  # of the sample sheet


# Among platforms with equally many samples, the first is the default.
PLATFORMS: dict[str, Platform] = {
    platform.name: platform
    for platform in (
        Platform("short", "short reads", "short_reads"),
        Platform("array", "arrays", "array"),
        Platform("abundance", "transcript abundances", "abundance"),
        Platform("long", "long reads", "long_reads"),
    )
}
