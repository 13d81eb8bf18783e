"""Tables that are hard to show, and steps that several tests take."""

import numpy as np
import polars as pl

MARKUP = '<img src=x onerror="alert(1)">&amp;</td>'
CHINESE = "主轴轴承温度（摄氏度）"
LONG = "bearing_temperature_" * 12 + "end"
TARGET = "</title><b>故障</b>"
PHONE = {"width": 360, "height": 740}


def inline(columns):
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return {"columns": list(columns), "rows": [list(row) for row in rows]}


def awkward(seed=0, cause=MARKUP):
    """Five features. The target follows `cause` and the Chinese one, which `copy` repeats."""
    values = np.random.default_rng(seed).normal(size=(4, 300)).round(3)
    columns = dict(zip([MARKUP, CHINESE, LONG, "plain"], values, strict=True))
    target = np.where(columns[cause] + columns[CHINESE] > 0, "是", "否")
    return inline(columns | {"copy": 2 * columns[CHINESE], TARGET: target})


def leaking():
    """`y` follows `cause`, and `verdict` restates it."""
    cause, other, luck = np.random.default_rng(0).normal(size=(3, 200)).round(3)
    y = 2 * cause + luck > 0
    return inline({"cause": cause, "other": other, "verdict": np.where(y, "ill", "well"), "y": y})


def noise(rows=200):
    values = np.random.default_rng(0).normal(size=(6, rows)).round(3)
    return inline(dict(zip("abcdey", values, strict=True)))


def as_csv(table):
    return pl.DataFrame(table["rows"], table["columns"], orient="row").write_csv().encode()


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def choose(page, content, name="table.csv"):
    page.locator("#file").set_input_files({"name": name, "mimeType": "", "buffer": content})


def fits_a_phone(page):
    page.set_viewport_size(PHONE)
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def has_no_injected_markup(page):
    return page.locator("img, b").count() == 0
