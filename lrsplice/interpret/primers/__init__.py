"""`primers`: RT-PCR assays that tell the paths of an event apart."""
