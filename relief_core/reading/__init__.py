"""Files, inline rows and data frames into a table.

A module of `formats` parses the input into a `RawTable`, in which a column is either plain numbers
or text as it was spelled. `rules` then decides what each text column is: numbers, dates or labels.
The rules look at each distinct spelling once, so their cost follows the number of spellings and
not the number of cells.

`frames`, `result`, `options` and `limits` load neither polars nor pyarrow, so that fitting an
array of numbers does not wait for them.
"""
