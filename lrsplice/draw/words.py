"""The tables' names and numbers as people read them, alike in plots, the report and the viewer."""

TYPE_WORDS = {
    "SE": "skipped exon",
    "MXE": "mutually exclusive exons",
    **dict.fromkeys(("RI", "alternative_intron"), "retained intron"),
    **dict.fromkeys(("A5SS", "alternative_5_site", "alt5prime"), "alternative 5′ site"),
    **dict.fromkeys(("A3SS", "alternative_3_site", "alt3prime"), "alternative 3′ site"),
    "alt3and5prime": "alternative 5′ and 3′ sites",
    "alternative_tss": "alternative TSS",
    "alternative_polya": "alternative poly(A) site",
    "polya_tail": "poly(A) tail",
    "source_lsv": "source LSV",
    "target_lsv": "target LSV",
}


def spoken(name: str) -> str:
    """A name from a table, such as `novel_in_catalog` or `A5SS`, as words."""
    if name.startswith("p_alt"):
        return f"putative {spoken(name[2:])}"
    return TYPE_WORDS.get(name, name.replace("_", " "))


def spoken_list(names: str) -> str:
    """The different ones of a table's list."""
    return ", ".join(dict.fromkeys(map(spoken, names.split(","))))


def spoken_alternative(name: str) -> str:
    return spoken(name).replace("J:", "junction ").replace("IR:", "retained ")


def signed(change: float) -> str:
    return f"{change:+.2f}".replace("-", "−") if round(change, 2) else "0.00"


def with_minus(contrast: str) -> str:
    """Contrasts with a true minus sign, unless a group's own name holds a dash."""
    return "; ".join(own.replace(" - ", " − ") if own.count(" - ") == 1 else own for own in contrast.split("; "))
