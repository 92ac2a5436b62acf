"""voom in one piece. The package takes its steps apart, to work on a study block by block."""

from lrsplice.stats.voom import fit_trend, fitted_log_counts, log_cpm, trend_points


def voom(counts, design, library_sizes):
    trend = fit_trend(*trend_points(counts, design, library_sizes))
    return log_cpm(counts, library_sizes), trend.weights(fitted_log_counts(counts, design, library_sizes))
