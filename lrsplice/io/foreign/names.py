"""Names that other tools read back unchanged."""

import re
from collections.abc import Callable, Iterable

R_RESERVED = """if else repeat while function for in next break TRUE FALSE NULL Inf NaN NA NA_integer_ NA_real_
NA_character_ NA_complex_""".split()
OUR_COLUMNS = "id gene_id feature_id isoform_id chrom".split()


def sample_names(names: Iterable[str]) -> dict[str, str]:
    """Names that are valid in R, and so hold nothing that a file or a separator could trip on."""

    def safe(name: str) -> str:
        name = re.sub(r"[^A-Za-z0-9_.]", "_", name)
        return name if name[:1].isalpha() and name not in R_RESERVED + OUR_COLUMNS else f"X{name}"

    return _distinct(names, safe)


def feature_names(names: Iterable[str]) -> dict[str, str]:
    """Identifiers without the spaces, quotes, bars and list separators at which some tools cut them."""
    return _distinct(names, lambda name: re.sub(r"""[\s"'|,;#\\]|^[=+@-]""", "_", name))


def _distinct(names: Iterable[str], safe: Callable[[str], str]) -> dict[str, str]:
    """Names that are safe stay as they are, and the others give way to them."""
    changed = {name: safe(name) for name in names}
    taken = {name for name, new in changed.items() if name == new}
    for name, stem in changed.items():
        if name != stem:
            number = 1
            while changed[name] in taken:
                number += 1
                changed[name] = f"{stem}_{number}"
            taken.add(changed[name])
    return changed
