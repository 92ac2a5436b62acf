"""A short run of the fuzzer, and what longer runs and re-saved files have shown."""

import gzip
import random
from collections import Counter

import fuzz_parsers
import pytest
from fuzz_parsers import outcome, trials
from fuzz_seeds import Seed, write_seeds

from lrsplice.runtime.errors import InputError

HUGE = b"9" * 5000


@pytest.fixture(scope="module")
def seeds(tmp_path_factory):
    return {seed.path.name: seed for seed in write_seeds(tmp_path_factory.mktemp("seeds"))}


@pytest.fixture
def read(seeds, tmp_path_factory):
    """Reads a seed after a change to its bytes."""

    def run(name, change=lambda content: content):
        seed = seeds[name]
        sound = seed.path.read_bytes()
        seed.path.write_bytes(change(sound))
        try:
            return seed.read(seed.path, tmp_path_factory.mktemp("scratch"))
        finally:
            seed.path.write_bytes(sound)

    return run


def replacing(old, new):
    def change(content):
        assert old in content
        return content.replace(old, new, 1)

    return change


def test_every_seed_is_sound(seeds):
    assert {outcome(seed) for seed in seeds.values()} == {"read"}


def test_damaged_files_give_a_result_or_a_message(seeds):
    done = list(trials(list(seeds.values()), range(6)))
    assert [trial for trial in done if trial.outcome not in ("read", "refused")] == []
    assert min(Counter(trial.outcome for trial in done).values()) > len(done) / 5


def test_the_fuzzer_notices_a_traceback_and_a_hang(tmp_path, monkeypatch):
    def endless(*_):
        while True:
            pass

    monkeypatch.setattr(fuzz_parsers, "HANG_SECONDS", 0.2)
    assert outcome(Seed(tmp_path, endless)).startswith("Hang")
    assert outcome(Seed(tmp_path, lambda *_: {}["key"])).startswith("KeyError")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("genes.bed", b"chr1\t1000", b"chr1\tNA", "line 1: positions"),
        ("genes.bed", b"chr1\t3000", b"chr1\t3.00E+03", "line 3: positions"),
        ("genes.gtf", b"\t2400", b"\t99999999999", "line 1: .* below 2,147,483,648"),
        ("junctions6.bed", b"\t30\t+", b"", "line 1"),
        ("junctions6.bed", b"\t30\t", b"\tinf\t", "line 1: 'inf'"),
        ("junctions12.bed", b"\t+\t", b"\t\xb0\t", "line 1: .* is not a strand"),
        ("perind.counts", b":1501:", b":x:", "line 2|line 3"),
        ("short.scan", b'"junction_reads"', b'"kunction_reads"', "fails its checksum"),
        ("blocks.tsv", b"3001-", "300\u0663-".encode(), "line 4: .*blocks such as"),
        ("counts.tsv", b"1530\t2.5", b"1.530\t2,5", "line 2: the point of '1.530'"),
        ("intensities.tsv", b"1530.5\t200", b"1.530\t200,5", "line 2: the point of '1.530'"),
        ("pathways.gmt", b"http", b'"http', "quotation mark joins several rows"),
        ("domains.bed", b"1010", HUGE, "line 1"),
        ("peaks.bed", b"1010", b"1e400", "line 1"),
        ("links.tsv", b"0.4", b"inf", "line 3: 'inf' is no score"),
        ("genome.fa", b"GGGTTT", b"GG\xffTTT", "truncated or damaged"),
        ("SE.MATS.JC.txt", b"IncLevel1", b"IncLevel1x", "lacks the column IncLevel1"),
        ("effect_sizes.txt", b"1501", HUGE, "line 2"),
        ("cluster_significance.txt", b"chr1:clu_2_+", b"Total", "line 3: 'Total'"),
        ("diff_spliced_introns.txt", b"1501", b"1e30", "line 2: '1e30'"),
        ("voila.tsv", b"-1501", b"-" + b"9" * 20, "line 2"),
        ("voila.tsv", b"0.0;0.5", b"inf;0.5", "line 2: .* should list 3 number"),
        ("r.tsv", b"\t1201\t", b"\tinf\t", "must be a whole number"),
        ("r.json", b'"crc"', b'"crd"', "does not describe a result"),
        ("r.json", b'"event_type": "text"', b'"event_type": "number"', "does not fit the JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) and "." in value else "",
)
def test_faults_are_named(read, name, old, new, message):
    with pytest.raises(InputError, match=message):
        read(name, replacing(old, new))


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("genes.bed", b"chr1\t3000", b"chr1\t3e+03"),
        ("genes.gtf", b"\t2400", b"\t2.4e+03"),
        ("genes.gff3", b"\t2400", b"\t2400.0"),
        ("perind.counts", b"\t1250", b"\t1.25e+03"),
        ("domains.bed", b"2100", b"2.1e+03"),
        ("genome.fa.fai", b"43\t10", b"43\t1_0"),
    ],
)
def test_other_spellings_of_a_number_change_nothing(read, name, old, new):
    assert repr(read(name, replacing(old, new))) == repr(read(name))


def test_a_scan_whose_footer_lost_a_name(read):
    with pytest.raises(InputError, match="damaged"):
        read("short.scan", lambda content: content.replace(b"anchor", b"anchos"))
    with pytest.raises(InputError, match="fails its checksum"):
        read("short.scan", lambda content: content.replace(b".crc", b".crd").replace(b"fingerprint", b"fingerprins"))


def test_a_short_first_row_is_no_title(read):
    rows = b"chr1\t1\t9\tfirst\n" + b"chr1\t11\t19\tother\t0\t+\n" * 2
    assert [domain.id for domain in read("domains.bed", lambda _: rows)] == ["first", "other", "other"]


def test_a_cell_beyond_any_chip_is_part_of_a_name(read):
    assert "x" not in read("probes.fa", replacing(b":3:1;", b":2147483648:1;")).probes


@pytest.mark.parametrize(("name", "content"), [("genome.fa", b">"), ("junctions6.bed", b"#a\tb\n")])
def test_files_that_end_at_once(read, name, content):
    with pytest.raises(InputError, match=name):
        read(name, lambda _: content)


@pytest.mark.parametrize("name", ["genes.gtf", "sheet.tsv", "perind.counts", "probes.bed", "SJ.out.tab", "text.CEL"])
def test_gzip_that_is_damaged_far_from_its_start(read, name):
    def change(content):
        padding = bytes(random.Random(0).choices(b" \n", k=400_000))
        return gzip.compress(content + padding, 1) + gzip.compress(b"")[:10] + b"\xff" * 20

    with pytest.raises(InputError, match="truncated or damaged"):
        read(name, change)
