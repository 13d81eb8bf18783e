"""Reading, keeping and writing tables.

A file goes through two steps. A module of `formats` parses it into a `Grid`, in which a column is
either plain numbers or text as it was spelled. `rules` then decides, the same way for every
format, what each text column is: numbers, dates or labels. The rules look at each distinct
spelling once, so their cost follows the number of spellings and not the number of cells.
"""
