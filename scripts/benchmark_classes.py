"""Compare our structural classes with SQANTI3's own, on the example data of its repository.

python scripts/benchmark_classes.py isoforms.gtf annotation.gtf sqanti3_classification.txt
"""

import argparse
from pathlib import Path

import pandas as pd

from lrsplice.graph.classify import Classifier
from lrsplice.io.annotation import read_transcripts


def compare_classes(isoforms: Path, annotation: Path, classification: Path) -> pd.DataFrame:
    """Each isoform's class according to both."""
    classifier = Classifier(read_transcripts(annotation))
    ours = {t.id: classifier.classify(t).category for t in read_transcripts(isoforms)}
    theirs = pd.read_table(classification, index_col="isoform")["structural_category"]
    return pd.DataFrame({"sqanti3": theirs, "lrsplice": ours})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in "isoforms", "annotation", "classification":
        parser.add_argument(name, type=Path)
    classes = compare_classes(**vars(parser.parse_args()))
    differing = classes[classes["sqanti3"] != classes["lrsplice"]]
    print(f"{len(classes) - len(differing):,} of {len(classes):,} isoforms have the same class. The others:")
    print(differing.value_counts().to_string())


if __name__ == "__main__":
    main()
