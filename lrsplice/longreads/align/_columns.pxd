from libc.stdint cimport int64_t
from libcpp.string cimport string
from libcpp.vector cimport vector


cdef struct Extension:
    int score
    int gain  # the part of the score that lies beyond the last junction
    int read  # bases used
    int target
    int related  # bases of the read that still resemble the template, if too noisily to be aligned


cdef int edit_distance(const string& read, const string& template) except -1
cdef int alignment_cost(const string& read, const string& template) except -1
cdef int append_alignment(string& columns, const char* read, int length, const char* template, int size) except -1
cdef Extension extend(const string& read, const string& template, char tail, int junction) except *
cdef str spliced_cigar(
    string& columns, const char* read, const string& template, vector[int]& junctions, vector[int64_t]& introns
)
