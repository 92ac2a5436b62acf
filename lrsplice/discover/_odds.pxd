cpdef double log_sum(double a, double b) noexcept
cpdef double log_real(double n, double total) noexcept
cpdef double log_artefact(double n, double total, double rate, double hotspot) noexcept
cpdef double log_ratio(double n, double total, double rate, double hotspot) noexcept
cpdef double probability(double log_odds) noexcept
