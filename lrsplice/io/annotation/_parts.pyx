"""The exons, CDS and UTRs of transcripts. They are nine in ten of an annotation's millions of rows."""

import re

from cpython.unicode cimport PyUnicode_AsUTF8
from libc.string cimport strchr, strlen, strncmp, strstr

from lrsplice.io.places import LIMIT

EXONS = frozenset({"exon", "pseudogenic_exon", "noncoding_exon"})
CODING = frozenset({"cds", "stop_codon"})
PARTS = EXONS | CODING | {"start_codon", "utr", "5utr", "3utr", "five_prime_utr", "three_prime_utr"}

cdef Py_ssize_t REMEMBERED = 20_000  # transcripts, and likewise places; a file lists a gene's rows close together
cdef long long limit = LIMIT
cdef object leading_names = re.compile(
    r'gene_id "[^"]*";.*? transcript_id "[^"]*";|transcript_id "[^"]*"; gene_id "[^"]*";'
).match


cdef long long plain_number(const char *cell) noexcept:
    """-1 unless it is written in digits alone."""
    cdef long long value = 0
    while c"0" <= cell[0] <= c"9" and value < limit:
        value, cell = 10 * value + cell[0] - c"0", cell + 1
    return value if cell[0] == c"\t" else -1


cdef bint is_first_exon(const char *text) noexcept:
    cdef const char *at = strstr(text, "exon_number")
    if at == NULL or at[11] not in b" =":
        return False
    at += 13 if at[12] == c'"' else 12
    return at[0] == c"1" and not (c"0" <= at[1] <= c"9" or c"a" <= at[1] | 32 <= c"z" or at[1] == c"_")


cdef inline bint cell_is(const char *cell, str text):
    cdef const char *wanted = PyUnicode_AsUTF8(text)
    return strncmp(cell, wanted, strlen(wanted)) == 0 and cell[strlen(wanted)] == c"\t"


cdef class Parts:
    """Adds rows to the drafts of their transcripts."""

    cdef dict owners, places
    cdef str latest_names
    cdef object latest

    def __init__(self):
        self.owners, self.places, self.latest_names = {}, {}, "\n"

    def add(self, draft, str kind, tuple span, str phase, str text):
        """`kind` is one of PARTS, and `text` has the row's attributes."""
        self.add_part(draft, kind, span, int(phase) if phase in ("1", "2") else 0, PyUnicode_AsUTF8(text))

    cdef add_part(self, draft, str kind, tuple span, int phase, const char *text):
        if kind in CODING:
            draft.coding.append(self.shared((span[0], span[1], phase)))
            if kind == "stop_codon":
                draft.has_stop_codon = True
        elif kind in EXONS:
            draft.exons.append(self.shared(span))
            if is_first_exon(text):
                draft.first_exons.append(span)
        elif kind == "start_codon":
            draft.has_start_codon = True
        else:
            draft.untranslated.append(self.shared(span))

    def remember(self, draft, str text):
        """Note that GTF rows whose attributes begin as these do are of this transcript."""
        if names := leading_names(text):
            if len(self.owners) > REMEMBERED:
                self.owners.clear()
            self.latest_names = names[0]
            self.latest = self.owners[self.latest_names] = draft

    def add_if_plain(self, str line):
        """Whether the line was added: as a part of a remembered transcript, with nothing to tidy, check or learn."""
        if not line.endswith("\n") or not line.isascii():
            return False
        cdef const char *cell[9]
        cdef int i
        cell[0] = PyUnicode_AsUTF8(line)
        for i in range(1, 9):
            cell[i] = strchr(cell[i - 1], c"\t")
            if cell[i] == NULL:
                return False
            cell[i] += 1
        cdef long long first = plain_number(cell[3]), last = plain_number(cell[4])
        cdef str kind = line[cell[2] - cell[0] : cell[3] - cell[0] - 1].lower()
        if kind not in PARTS or not 1 <= first <= last < limit or strstr(cell[8], "Parent=") != NULL:
            return False
        if not line.startswith(self.latest_names, cell[8] - cell[0]):
            if not (names := leading_names(line, cell[8] - cell[0])) or names[0] not in self.owners:
                return False
            self.latest_names = names[0]
            self.latest = self.owners[self.latest_names]
        draft = self.latest
        if draft is None or not cell_is(cell[0], draft.contig) or not cell_is(cell[6], draft.strand):
            return False
        if not draft.gene_name and strstr(cell[8], "gene_name") != NULL:
            return False
        cdef int phase = 1 if cell_is(cell[7], "1") else 2 if cell_is(cell[7], "2") else 0
        self.add_part(draft, kind, (first - 1, last), phase, cell[8])
        return True

    cdef tuple shared(self, tuple place):
        """One object for the many isoforms that have the same exon."""
        if len(self.places) > REMEMBERED:
            self.places.clear()
        return self.places.setdefault(place, place)
