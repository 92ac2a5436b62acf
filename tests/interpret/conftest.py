from types import SimpleNamespace

import pytest
from simulator.regulation import cassette_genes, plant_beside, write_cassette_cohort

from lrsplice import api

GENES = 120


@pytest.fixture(scope="session")
def regulated(tmp_path_factory):
    """A study of cassette exons, tested by two methods. Every eighth gene's expression triples.

    In `planted`, UGCAUG follows the more included exons and ACUAAC precedes the more skipped ones.
    """
    folder, reference = tmp_path_factory.mktemp("regulated"), cassette_genes(GENES)
    plain = reference.write_genome(folder / "plain.fa").path
    for i in range(0, GENES, 4):
        plant_beside(reference, f"G{i}", b"TGCATG", 60)
        plant_beside(reference, f"G{i + 1}", b"ACTAAC", -(40 + i))
    sheet = write_cassette_cohort(folder, reference, 5, folds={f"G{i}": 3 for i in range(2, GENES, 8)})
    study = api.quantify(sheet, folder / "study", isoforms=reference.write_gtf(folder / "genes.gtf")).path
    for method in ("isoform", "dpsi"):
        api.test(study, "condition", folder / f"{method}.tsv", method=method)
    planted = reference.write_genome(folder / "planted.fa").path
    results = {method: folder / f"{method}.tsv" for method in ("isoform", "dpsi")}
    return SimpleNamespace(reference=reference, study=study, plain=plain, planted=planted, **results)
