"""Formats the rows of our tables."""

from lrsplice.io.formulas import SIGNS, spreadsheet_text

from cpython.mem cimport PyMem_Free


cdef extern from "Python.h":
    char* PyOS_double_to_string(double value, char kind, int precision, int flags, int* special) except NULL


MISSING = "NA"
TEXT, WHOLE = "s", "d"
cdef str FORMULA_SIGNS = SIGNS


cdef str cell_text(value, str form):
    """`form` is a specification for `format`. The usual ones take a shorter way to the same text."""
    cdef char* digits
    cdef str text
    if value is None:
        return MISSING
    if type(value) is int and (not form or form == "d"):
        return str(value)
    if isinstance(value, float) and len(form) == 3 and form[0] == "." and form[2] in "fg":
        if form[2] == "f" and form[1] != "0" and 0 < <double>value < 1e9 and <double>value == <int><double>value:
            return f"{<int><double>value}." + "0" * (<int>form[1] - c'0')
        digits = PyOS_double_to_string(value, <char>form[2], <int>form[1] - c'0', 0, NULL)
        text = digits.decode()
        PyMem_Free(digits)
        return text
    text = value if type(value) is str and form == "s" else format(value, form)
    if not text:
        return MISSING
    return spreadsheet_text(text) if form == "s" and text[0] in FORMULA_SIGNS else text


def row_text(dict formats, cells, by_sample, str sample_format):
    """One line, from its cells by column and a further one for each sample."""
    cdef list texts = [cell_text(cells.get(name), form) for name, form in formats.items()]
    for value in by_sample:
        texts.append(cell_text(value, sample_format))
    return "\t".join(texts) + "\n"


def rows_text(tuple formats, rows):
    """Many lines, each from a tuple with a cell for every column."""
    cdef list texts = []
    cdef tuple row
    cdef Py_ssize_t k, columns = len(formats)
    for row in rows:
        if len(row) != columns:
            raise ValueError(f"A row has {len(row)} cells, and the table {columns} columns.")
        for k in range(columns):
            texts.append(cell_text(row[k], formats[k]))
            texts.append("\t" if k + 1 < columns else "\n")
    return "".join(texts)
