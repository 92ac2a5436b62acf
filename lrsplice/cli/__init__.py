"""Options in, one call of a feature's function out. Only this package prints and exits."""
