import gzip
import re

import numpy as np
import pyarrow.csv
import pyarrow.parquet
import pytest
from pydantic import ValidationError

from redshank_core.errors import InputError
from redshank_core.features import COLUMN
from redshank_core.model.inputs import widened
from redshank_core.vocabulary import CATEGORIES, FlowState, Proto, Service
from tests.trainer.builders import csv_text, labelled_values, records
from trainer.data.audit import OFFICIAL_COUNTS, TableAudit, holds_official_test_set
from trainer.data.rows import Part, Source, class_counts, collect, named_counts
from trainer.data.tables import read_table
from trainer.data.twins import ceiling
from trainer.settings import TrainerSettings

CLEAN = csv_text(records(80))


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv", label=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return collect(read_table(tmp_path / name, read.notes.append, label))

    read.notes = []
    return read


def without(*names):
    return [{key: cell for key, cell in row.items() if key not in names} for row in records(80)]


def changed(row, **cells):
    table = records(80)
    table[row] |= cells
    return csv_text(table)


SAVED = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "upper case": CLEAN.upper(),
    "lower case": CLEAN.lower(),
    "padding": CLEAN.replace(",", " , "),
    "marks after names": CLEAN.replace("udp", "udp.").replace(",tcp,", ",tcp\0,"),
    "quotes": csv_text(records(80), quoting=1),
    "title and empty rows": "sep=,\nMy flows\n\n" + CLEAN.replace("\n", "\n,,,\n\n", 5),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "other spellings": CLEAN.replace("smean", "smeansz")
    .replace("ct_src_ltm", "ct_src_ ltm")
    .replace("Normal", "benign"),
    "names in the label column": csv_text(without("label")).replace("attack_cat", "Label"),
    "columns in another order": csv_text([dict(reversed(row.items())) for row in records(80)]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_file_reads_the_same_however_it_was_saved(read, form):
    rows, (values, category) = read(SAVED[form]), labelled_values(80)
    assert np.array_equal(rows.values, widened(values), equal_nan=True)
    assert np.array_equal(rows.category, category)


def test_parquet_reads_like_csv(read, tmp_path):
    clean = read(CLEAN)
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(tmp_path / "rows.csv"), tmp_path / "made.parquet")
    content = (tmp_path / "made.parquet").read_bytes()
    assert read(content).digest() == clean.digest()
    with pytest.raises(InputError, match="not a readable Parquet file"):
        read(content[:-40])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (csv_text(without("sbytes", "rate")), "no column named sbytes, rate"),
        (csv_text(without("label", "attack_cat")), "no label column"),
        (changed(3, attack_cat="Ransom"), "row 5, column attack_cat: unknown category 'Ransom'"),
        ("Title\n\n" + changed(3, dur="soon"), "row 7, column dur: 'soon' is not a number"),
        (changed(0, sbytes="1,234"), "row 2, column sbytes: '1,234' is not a number"),
        (changed(0, sbytes="1.234").replace(",", ";"), "row 2, column sbytes: 1.234 is not a whole number"),
        (changed(2, proto="113"), "row 4, column proto: '113' is a number"),
        (changed(2, sload="12|345").replace(",", "\t").replace("|", ","), "decimal marks (12,345 in row 4"),
        (changed(0, dur="-1"), "row 2, column dur: -1 is out of range"),
        (changed(0, dur="inf"), "row 2, column dur: inf is out of range"),
        (changed(1, attack_cat="DoS", label="0"), "row 3, columns attack_cat and label contradict"),
        (changed(1, attack_cat="", label=""), "row 3, column label is empty"),
        (CLEAN + "1,2,3\n", "row 82 has 3 cells, not 45"),
        (CLEAN.replace("id,", "Dur,", 1), "two columns named dur"),
        (CLEAN.replace("attack_cat,label", "category,attack_probability"), "a model's verdicts"),
        (csv_text([row | {"swin": row["label"]} for row in records(80)]), "swin equals the label"),
        (CLEAN.splitlines()[0], "has no rows"),
        ("", "is empty"),
        ("a,b\n1,2\n", "has no header"),
        ("x" * 100_000, "a line of over"),
        (CLEAN.encode("utf-16"), "not text in UTF-8"),
        (SAVED["gzip"][:-200], "cut short"),
    ],
    ids=lambda value: "" if len(value) > 60 else str(value),
)
def test_a_bad_file_is_named_with_its_cause(read, content, message):
    with pytest.raises(InputError, match=r"rows\.csv: .*" + re.escape(message)):
        read(content)


def test_unknown_names_are_counted(read):
    read(changed(2, state="ESTABLISHED"))
    assert "column state is blank or unknown in 1 rows" in read.notes[0]


@pytest.mark.parametrize(
    ("table", "is_unsw"),
    [
        (without("attack_cat"), True),
        (without("id"), True),
        (without("id", "attack_cat"), False),
        ([row | {"src": "10.0.0.1"} for row in without("id")], False),
        ([row | {"community_id": "1:a"} for row in records(80)], False),
    ],
)
def test_unsw_nb15_is_known_by_its_layout_and_other_tables_stay_together(read, table, is_unsw):
    rows = read(csv_text(table))
    assert ("commercial use" in rows.sources[0].terms) == is_unsw
    assert rows.captured(np.arange(80)).all() != is_unsw


def test_a_raw_rows_rate_is_exactly_that_of_the_csvs(read, data):
    text = "".join(
        gzip.decompress((data / "unsw/training-sample.csv.gz").read_bytes()).decode().splitlines(True)[::20]
    )
    as_raw = read(text.replace(",rate,", ",srcip,", 1), "raw.csv")
    assert np.array_equal(as_raw.values, read(text).values, equal_nan=True)


@pytest.mark.parametrize("cell", ["", "NA", "n/a"])
def test_a_blank_cell_is_unknown_not_zero(read, cell):
    assert np.argwhere(np.isnan(read(changed(2, sjit=cell)).values[:, :42])).tolist() == [[2, COLUMN["sjit"]]]


def test_attacks_without_a_category_count_as_generic(read):
    assert set(read(csv_text(without("attack_cat"))).category) == {0, CATEGORIES.index("Generic")}
    assert "count as Generic" in read.notes[0]


@pytest.mark.parametrize("name", ["label", "ID", "attack_cat"])
def test_a_label_like_column_cannot_be_an_input(name):
    with pytest.raises(ValidationError, match="gives the label away"):
        TrainerSettings(inputs=["dur", name])


def test_the_raw_files_read_with_or_without_a_header(read, data):
    lines = (
        gzip.decompress((data / "unsw/raw-first-20000.csv.gz").read_bytes()).decode().splitlines(True)[:400]
    )
    lines[2] = lines[2].rsplit(",", 2)[0] + ", Backdoors ,1\n"
    headed, bare = read("".join(lines)), read("\ufeff" + "".join(lines[1:]))
    assert headed.digest() == bare.digest()
    assert bare.category[:2].tolist() == [0, CATEGORIES.index("Backdoor")]
    assert bare.values[0, [COLUMN["rate"], COLUMN["smean"]]] == pytest.approx([3 / 0.001055, 66])


def test_the_official_test_set_is_known_by_its_class_counts_under_the_wrong_name():
    category = np.repeat(np.arange(len(CATEGORIES)), OFFICIAL_COUNTS["test"])
    values, audit = np.zeros((len(category), 42), np.float32), TableAudit()
    audit.add(values, category)
    assert re.search(
        "official UNSW-NB15 test set.*swapped", audit.official_note("UNSW_NB15_training-set.csv")
    )
    assert holds_official_test_set(collect([Part(values, category, Source(name="any"))]))


def test_twins_with_other_labels_lower_the_ceiling():
    values = np.repeat([[1.0], [2.0]], [4, 1], axis=0).repeat(42, axis=1)
    rows = collect([Part(values, np.array([0, 3, 3, 4, 0]), Source(name="twins"))])
    assert ceiling(rows) == {"conflicting_rows": 4, "multiclass_accuracy": 0.6, "binary_accuracy": 0.8}


def features_of(row):
    return {name: row[column] for name, column in COLUMN.items() if not np.isnan(row[column])}


def test_nsl_kdd_gives_the_features_that_it_has(read, data):
    rows = read((data / "corpus/tables/nsl-kdd-test.txt.gz").read_bytes())
    assert features_of(rows.values[2]) == {
        "dur": 2,
        "proto": Proto.TCP,
        "service": Service.FTP_DATA,
        "state": FlowState.FIN,
        "sbytes": 12983,
        "dbytes": 0,
    }
    counts = named_counts(class_counts(rows.category))
    assert (counts["Normal"], counts["Reconnaissance"], len(rows)) == (9711, 2421, 22_544)
    assert "Tavallaee" in rows.sources[0].credit


def test_ton_iot_gives_the_features_that_it_has(read):
    rows = read(
        "proto,service,duration,src_bytes,conn_state,src_pkts,src_ip_bytes,dst_pkts,dst_ip_bytes,label,type\n"
        "tcp,smb,0.5,9,REJ,1,60,2,80,1,scanning\n"
        "udp,dns,0,9,S0,1,70,0,0,0,normal\n"
    )
    counts = {"dur": 0.5, "spkts": 1, "dpkts": 2, "sbytes": 60, "dbytes": 80}
    assert features_of(rows.values[0]) == counts | {"proto": Proto.TCP, "service": 0, "state": FlowState.RST}
    assert rows.values[1, COLUMN["state"]] == FlowState.INT
    assert [CATEGORIES[code] for code in rows.category] == ["Reconnaissance", "Normal"]
    assert "academic" in rows.sources[0].terms
