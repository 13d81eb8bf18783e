"""The studies are written by PLINK itself."""

import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from relief_core import ReliefF, read_table
from relief_core.data.packed import PackedMatrix
from relief_core.data.table import Table
from relief_core.errors import InputError
from relief_core.reading.formats import source
from relief_core.reading.limits import TableLimits, TooLarge
from relief_core.reading.result import ReadTable
from tests.core.reading.helpers import cells, notes, read, zipped

PLINK = shutil.which("plink1.9") or shutil.which("plink")
SAMPLES, VARIANTS = 203, 1100
STUDY = {
    "s.bed": bytes.fromhex("6c1b01 dc0f e70f 6b01"),
    "s.bim": "1 snp1 0 1 G A\n1 . 0 2 1 2\n1 snp1 0 3 A C\n",
    "s.fam": "1 1 0 0 1 -9\n1 2 0 0 1 0\n1 3 1 2 0 2\n2 1 0 0 2 1\n2 2 0 0 1 2\n2 3 1 2 1 2\n",
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    if not PLINK:
        pytest.skip("plink1.9 is not installed")
    prefix = tmp_path_factory.mktemp("plink") / "study"
    for arguments in (
        f"--dummy {SAMPLES} {VARIANTS} 0.02 0.05 acgt --seed 1 --make-bed",
        f"--bfile {prefix} --keep-allele-order --recode A",
    ):
        command = [PLINK, *arguments.split(), "--memory", "256", "--out", prefix]
        subprocess.run(command, check=True, capture_output=True)
    return prefix


def test_every_form_holds_the_counts_that_plink_reports(study, monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 100_000)
    expected = np.genfromtxt(study.with_suffix(".raw"), skip_header=1)[:, 5:]
    expected[expected[:, 0] == -9, 0] = np.nan
    files = {f"s/a{end}": study.with_suffix(end).read_bytes() for end in (".bed", ".bim", ".fam")}
    for table in (
        read_table(study.with_suffix(".bed")).table,
        read_table(study.with_suffix(".raw")).table,
        read(zipped(files)).table,
    ):
        assert_array_equal(table.values[:, 5:], expected)
        assert isinstance(table.values, PackedMatrix)
        assert table.values.wide.shape[1] <= 6


def test_packed_genotypes_score_as_floats_do_and_the_family_columns_not_at_all(study):
    packed = read_table(study.with_suffix(".bed"))
    floats = ReadTable(Table(packed.table.names[5:], packed.table.values[:, 5:]))
    found, expected = (ReliefF().fit(table, "PHENOTYPE") for table in (packed, floats))
    assert found.feature_importances_[5:] == pytest.approx(expected.feature_importances_)
    assert {each.name for each in found.excluded_} == {"FID", "IID", "PAT", "MAT", "SEX"}
    assert ReliefF(features=["SEX", "snp1"]).fit(packed, "PHENOTYPE").excluded_ == []


def test_codes_names_and_bits():
    table = read(zipped(STUDY))
    found = cells(table)
    assert found["FID"] == ["1", "1", "1", "2", "2", "2"]
    assert found["SEX"] == [1, 1, None, 2, 1, 1]
    assert found["PHENOTYPE"] == [None, None, 2, 1, 2, 2]
    assert found["snp1"] == [2, 0, None, 0, 0, 0]
    assert table.table.names[6:] == ["snp1", "1:2:1:2", "snp1.1"]
    assert table.reading.format == "plink"


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("1 2 0 -9 NA", [1, 2, None, None, None]),
        ("0 1 -9", [0, 1, None]),
        ("0 2 1.5 -9", [0, 2, 1.5, None]),
    ],
)
def test_phenotypes(written, expected):
    rows = [f"F I{n} 0 0 1 {cell} 2\n" for n, cell in enumerate(written.split())]
    table = read("FID IID PAT MAT SEX PHENOTYPE rs1_A\n" + "".join(rows))
    assert cells(table)["PHENOTYPE"] == expected
    assert list(notes(table)) == ["plink_study"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"s.bed": STUDY["s.bed"][:-1]}, "3 variants .* 6 samples"),
        ({"s.bed": STUDY["s.bed"] + b"\0"}, "not of one study"),
        ({"s.bed": b"\x6c\x1b\0" + bytes(6)}, "variant-major"),
        ({"s.bim": "1 snp1 0\n"}, "Line 1 of 's.bim' has 3"),
        ({"t.fam": STUDY["s.fam"]}, "one .bed, one .bim and one .fam"),
    ],
)
def test_a_broken_study(changes, message):
    with pytest.raises(InputError, match=message):
        read(zipped(STUDY | changes))


def test_a_bed_on_its_own(tmp_path):
    with pytest.raises(InputError, match=r"zip of the \.bed, \.bim and \.fam"):
        read(STUDY["s.bed"])
    (tmp_path / "s.bed").write_bytes(STUDY["s.bed"])
    with pytest.raises(InputError, match=r"'s\.bim' is missing"):
        read_table(tmp_path / "s.bed")


def test_genotypes_have_their_own_limit():
    assert read(zipped(STUDY), limits=TableLimits(max_cells=1, max_genotypes=18)).shape == (6, 9)
    with pytest.raises(TooLarge, match="RELIEF_MAX_GENOTYPES"):
        read(zipped(STUDY), limits=TableLimits(max_genotypes=17))


@pytest.mark.parametrize(("first", "between"), [("FID", " "), ("#FID", "\t"), ("  FID", "   ")])
def test_a_file_of_phenotypes_and_covariates(first, between):
    content = f"{first},IID,PHENO1,smokes,PC1\n1,1,0,0,-9\n1,2,2,2,0.5\n".replace(",", between)
    assert cells(read(content)) == {
        "FID": ["1", "1"],
        "IID": ["1", "2"],
        "PHENO1": [None, 2],
        "smokes": [0, 2],
        "PC1": [None, 0.5],
    }


def test_a_missing_code_is_found_in_a_measurement_beside_genotypes(study):
    rows = [f"per{n},{-999 if n < 5 else 20 + n / 7}" for n in range(SAMPLES)]
    joined = read_table(study.with_suffix(".bed")).join(read("\n".join(["IID,bmi", *rows])), "IID")
    fitted = ReliefF(n_features_to_select=2).fit(joined, "PHENOTYPE")
    assert "missing_codes" in [note.code for note in fitted.notes_]
    assert joined.table.values[0, -1] == -999
