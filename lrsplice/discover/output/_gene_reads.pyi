import numpy as np

from lrsplice.discover.bundle import Discovery

def gene_of_reads(discovery: Discovery) -> np.ndarray: ...
