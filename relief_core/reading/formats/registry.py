"""Which format a file has. Its content decides, because names often lie."""

import re
from importlib import import_module
from zipfile import ZipFile

from relief_core.errors import InputError
from relief_core.reading.formats.source import ZIP, InputFile, is_plink, parsing, unsupported
from relief_core.reading.options import Format
from relief_core.reading.raw import RawTable

# Imported on first use: scikit-learn and h5py alone take a second to load.
_PARSERS: dict[Format, tuple[str, str]] = {
    "csv": ("delimited", "parse"),
    "xlsx": ("excel", "parse_xlsx"),
    "xls": ("excel", "parse_xls"),
    "parquet": ("arrow", "parse_parquet"),
    "arrow": ("arrow", "parse_arrow"),
    "json": ("json_records", "parse_json"),
    "jsonl": ("json_records", "parse_json_lines"),
    "arff": ("weka", "parse"),
    "mat": ("matlab", "parse"),
    "libsvm": ("libsvm", "parse"),
    "plink": ("plink", "parse_zip"),
    "plink_raw": ("plink", "parse_raw"),
}
_SIGNATURES: dict[bytes, Format] = {
    rb"\xd0\xcf\x11\xe0": "xls",
    rb"PAR1[\x00-\x08\x15]": "parquet",
    rb"ARROW1\x00|\xff\xff\xff\xff": "arrow",
    rb"MATLAB \d\.\d MAT-file": "mat",
}
_UNSUPPORTED = {
    rb"%PDF": "a PDF",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a|\x1f\x8b|.{257}ustar": "an archive",
    rb"SQLite format 3": "an SQLite database",
    rb"\x89HDF": "HDF5",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"\$FL[23]": "an SPSS file",
    rb"(\xef\xbb\xbf)?\s*<(\?xml|!(?i:doctype)|(?i:html|table)\b|stata_dta)": "HTML or XML",
}
_TEXT_STARTS: dict[bytes, Format] = {
    rb"(?i)(?:\s*+%[^\n]*+)*+\s*+@relation\s": "arff",
    rb" *+#?FID[ \t]++IID[ \t]": "plink_raw",
    rb"\s*+\{[^\n]*\}[ \t]*\n\s*+\{": "jsonl",
    rb'\s*+(\{\s*+["}]|\[\s*+[\[{\]])': "json",
    rb"(?:#[^\n]*+\n)*+(?:[-+.\d]++[ \t]*+\n)*+[-+.\deE]++([ \t]+qid:\d+)?"
    rb"([ \t]++\d++:[-+.\deE]++)++[ \t]*+(#|\n|$)": "libsvm",
}
_SUFFIXES: dict[str, Format] = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".arff": "arff",
    ".mat": "mat",
    ".parquet": "parquet",
    ".libsvm": "libsvm",
    ".svm": "libsvm",
}
_GLANCE_BYTES = 512


def parse(source: InputFile) -> RawTable:
    start = source.rewound().read(_GLANCE_BYTES)
    if not start:
        raise InputError("The file is empty. Upload one with a header and rows of data.")
    module, function = _PARSERS[source.options.format or _detect(source, start)]
    parsed: RawTable = getattr(import_module(f"{__package__}.{module}"), function)(source)
    return parsed


def _detect(source: InputFile, start: bytes) -> Format:
    if start.startswith(ZIP):
        with parsing("a zip archive"), ZipFile(source.rewound()) as archive:
            return "plink" if is_plink(archive) else "xlsx"
    if start.startswith(b"\x6c\x1b"):
        raise InputError(
            "The file is a PLINK .bed or .pgen on its own. Upload a zip of the .bed, .bim and .fam "
            "that `plink --make-bed` writes."
        )
    for signature, format in _SIGNATURES.items():
        if re.match(signature, start):
            return format
    for signature, what in _UNSUPPORTED.items():
        if re.match(signature, start, re.DOTALL):
            raise unsupported(what)
    by_name = _SUFFIXES.get(source.suffix)
    if by_name in ("mat", "parquet"):
        return by_name
    text = next(source.utf8_chunks())
    found = (format for pattern, format in _TEXT_STARTS.items() if re.match(pattern, text))
    return next(found, by_name or "csv")
