from dataclasses import replace

import pytest
from hypothesis import given, strategies as st

from lrsplice.graph.classify import Classifier
from lrsplice.graph.orf import best_orf, predict_orf, protein, start_codon, with_orf
from lrsplice.model.transcript import Transcript

SIZE = 1_000_000
strands = st.sampled_from("+-")


def placed(exons, strand, name="t", gene="g", shift=0):
    """Exons are given 5' to 3', and mirrored for the minus strand."""
    exons = [(a + shift, b + shift) for a, b in exons]
    exons = exons if strand == "+" else [(SIZE - b, SIZE - a) for a, b in reversed(exons)]
    return Transcript(name, gene, "c", strand, tuple(exons), gene.upper())


def positions(transcript):
    return [at for a, b in transcript.exons for at in range(a, b)][:: -1 if transcript.strand == "-" else 1]


@given(strands, st.integers(0, 20), st.integers(0, 150), st.integers(1, 200), st.booleans(), st.booleans(), st.data())
def test_planted_orf_is_found_wherever_the_introns_lie(strand, leader, codons, trailer, stop, annotated, data):
    coding = b"ATG" + b"GCN" * codons + b"TGA" * stop
    sequence = b"C" * leader + coding + b"C" * (trailer if stop else 1 + trailer % 2)
    cuts = [0, *sorted(data.draw(st.sets(st.integers(1, len(sequence) - 1), max_size=4))), len(sequence)]
    transcript = placed([(cuts[i] + 90 * i, cuts[i + 1] + 90 * i) for i in range(len(cuts) - 1)], strand)
    bases = positions(transcript)[leader : leader + len(coding)]
    orf = predict_orf(transcript, sequence, [SIZE * 2, bases[1], bases[0]] if annotated else [])
    if not annotated and codons < 99:
        assert orf is None
    else:
        nmd = stop and cuts[-2] - leader - len(coding) > 50
        assert orf == ((min(bases), max(bases) + 1), codons + 1, stop, nmd, annotated, True)
        assert start_codon(replace(transcript, cds=orf.cds)) == bases[0]


@pytest.mark.parametrize("strand", "+-")
@pytest.mark.parametrize(("distance", "nmd"), [(50, False), (51, True)])
def test_annotated_start_beats_a_longer_frame_and_sets_decay(strand, distance, nmd):
    sequence = b"ATGGCCTAA" + b"ATG" + b"GCC" * 120 + b"TAG"
    transcript = placed([(0, 9 + distance), (109 + distance, 100 + len(sequence))], strand)
    assert predict_orf(transcript, sequence).protein_length == 121
    orf = predict_orf(transcript, sequence, positions(transcript)[:1])
    assert (orf.protein_length, orf.nmd) == (2, nmd)


@pytest.mark.parametrize("strand", "+-")
def test_an_annotated_cds_stands_and_lends_its_selenocysteine_to_other_isoforms(strand):
    sequence = b"CCCCC" + b"CTGGCCTGAAAA" + b"GGG" * 30 + b"TAA" + b"C" * 10
    exons = [(0, 20), (100, 200)]
    blocks = placed(exons, strand).blocks(5, 110)
    known = replace(placed(exons, strand), cds=(blocks[0][0], blocks[-1][1]), has_start_codon=True)

    def translated(exons, sequence, reference):
        isoform = placed(exons, strand)
        isoform = with_orf(isoform, best_orf(isoform, sequence, [start_codon(known)], [known], reference))
        return protein(isoform, sequence[slice(*isoform.cds_offsets())])

    assert translated(exons, sequence, known) == "MAUK" + "G" * 30
    assert translated([(7, 20), (100, 200)], sequence[7:], known) == "AUK" + "G" * 30
    assert translated([(0, 20), (100, 110)], sequence[:30], known) == "MAUK" + "G" * 4
    with_atg = sequence.replace(b"CTGGCC", b"ATGGCC")
    assert translated([(0, 20), (106, 200)], with_atg[:20] + with_atg[26:], None) == "MAUK" + "G" * 28


A = [(100, 200), (300, 400), (500, 600), (700, 800)]
B = [(2000, 2100), (2300, 2400)]
CASES = [
    ([(150, 200), *A[1:3], (700, 900)], "full-splice_match", "a", "a1"),
    ([(350, 400), *A[2:]], "incomplete-splice_match", "a", "a1"),
    ([A[0], *A[2:]], "novel_in_catalog", "a", ""),
    ([A[0], (300, 600), A[3]], "novel_in_catalog", "a", ""),
    ([A[0], (303, 400), *A[2:]], "novel_not_in_catalog", "a", ""),
    ([*A[:3], B[1]], "fusion", "a,b", ""),
    ([(150, 250), (450, 550)], "novel_not_in_catalog", "a", ""),
    ([(2900, 3100), (3300, 3400)], "genic", "m", ""),
    ([(150, 400), *A[2:]], "novel_in_catalog", "a", ""),
    ([*A[:2], (500, 750)], "novel_in_catalog", "a", ""),
    ([(350, 450)], "genic", "a", ""),
    ([(210, 290)], "genic_intron", "a", ""),
    ([(310, 390)], "incomplete-splice_match", "a", "a1"),
    ([(350, 550)], "novel_in_catalog", "a", ""),
    ([(3050, 3600)], "full-splice_match", "m", "m1"),
    ([(800, 2000)], "intergenic", "", ""),
    ([(2800, 2900), (3600, 3700)], "intergenic", "", ""),
]


@pytest.mark.parametrize(("exons", "category", "gene", "transcript"), CASES)
@given(strand=strands, shift=st.integers(63_000, 66_000))
def test_categories_hold_on_both_strands_and_across_bins(exons, category, gene, transcript, strand, shift):
    genes = {"a": A, "b": B, "m": [(3000, 3500)]}
    classifier = Classifier(placed(e, strand, f"{name}1", name, shift) for name, e in genes.items())
    assert classifier.classify(placed(exons, strand, shift=shift))[:4] == (category, gene, gene.upper(), transcript)


@given(strands)
def test_only_a_gene_s_products_get_its_start_codons(strand):
    known = placed(A, strand)
    known = replace(known, cds=(known.start + 10, known.end - 10))
    classifier = Classifier([known])
    assert classifier.classify(known).start_codons == (positions(known)[10],)
    opposite = replace(known, strand="-" if strand == "+" else "+")
    assert classifier.classify(opposite) == ("antisense", "g", "G", "", ())


@given(strands)
def test_a_full_match_keeps_its_transcript_s_own_start(strand):
    def coding(transcript, offset):
        low, high = sorted((positions(transcript)[offset], positions(transcript)[-10]))
        return replace(transcript, cds=(low, high + 1))

    early, late = coding(placed([A[0], *A[2:]], strand, "early"), 10), coding(placed(A, strand, "late"), 150)
    classifier = Classifier([early, late])
    assert classifier.classify(late).start_codons == (start_codon(late),)
    novel = placed([*A[:2], A[3]], strand)
    assert set(classifier.classify(novel).start_codons) == {start_codon(early), start_codon(late)}
