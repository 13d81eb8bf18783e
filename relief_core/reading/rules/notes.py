"""What the rules did that a user would want to know, gathered into a few notes."""

from collections import defaultdict

from relief_core.data.notes import Note, listed, quoted

_MESSAGES = {
    "index_column": "Left out as a data frame's row index: {columns}.",
    "unnamed_columns": "These columns have values but no name, and were given one: {columns}.",
    "dates_as_numbers": "Dates and times are scored as seconds in {columns}.",
    "units_removed": "The unit was taken off numbers such as {example} in {columns}.",
    "missing_labels": (
        "Cells such as {example} were read as missing in {columns}. If they are real labels, "
        "set `missing` to the spellings that are not."
    ),
    "numbers_as_labels": (
        "Read as categories although most cells are numbers, because of the other cells or the "
        "type that the file declares: {columns}. `column_types` and `missing` change that."
    ),
    "leading_zeros": (
        "Read as labels because of leading zeros, as in {example}: {columns}. `column_types` "
        "changes that."
    ),
    "long_numbers": (
        "Whole numbers of 16 digits or more were kept as labels, because as numbers they would "
        "be rounded: {columns}. `column_types` changes that."
    ),
    "long_numbers_rounded": "Whole numbers were rounded to about 16 digits in {columns}.",
}
_MOST_NOTES_PER_CODE = 100


class NoteLog:
    """A table of 200,000 columns must not get 200,000 notes."""

    def __init__(self) -> None:
        self.decimal_comma = False
        self._columns: dict[str, list[str]] = defaultdict(list)
        self._examples: dict[str, str] = {}
        self._texts: dict[str, list[str]] = defaultdict(list)

    def add(self, code: str, column: str, example: str = "") -> None:
        self._columns[code].append(column)
        self._examples.setdefault(code, example)

    def add_text(self, code: str, message: str) -> None:
        self._texts[code].append(message)

    def notes(self) -> list[Note]:
        notes = []
        for code, columns in self._columns.items():
            example = quoted(self._examples[code])
            message = _MESSAGES[code].format(columns=listed(columns), example=example)
            notes.append(Note(code=code, message=message))
        for code, texts in self._texts.items():
            notes += [Note(code=code, message=text) for text in texts[:_MOST_NOTES_PER_CODE]]
            if (more := len(texts) - _MOST_NOTES_PER_CODE) > 0:
                notes.append(Note(code=code, message=f"There are {more:,} more of this kind."))
        return notes
