"""The options of the viewer."""

from lrsplice.runtime.options import Number

PORT = Number[int | None]("port", None, low=0, high=65535, whole=True)
