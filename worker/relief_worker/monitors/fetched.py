"""The rows of a fetched source that are new. An export often holds the baseline's too."""

from relief_core.data.table import Table
from relief_worker.monitors import rows
from relief_worker.monitors.changes import Change
from relief_worker.monitors.rows import WatchedSchema


def new_rows(change: Change, schema: WatchedSchema, file: Table) -> Table:
    """Rows with and without a label are followed apart, so a row is new again when it gets one."""
    state, table = change.state, schema.join([file])
    baseline = schema.join([schema.baseline])
    is_first = state.fetched_under != state.baseline.job_id
    has_label = schema.has_label(table)
    is_new = has_label.copy()
    for memory, wanted in (("fetched", has_label), ("fetched_unlabelled", ~has_label)):
        if not wanted.any():
            continue
        part, stored = rows.where(table, wanted), getattr(state, memory)
        earlier = change.tables(stored)
        files = [(earlier[0], stored.count)] if stored else []
        own = schema.labelled(baseline) if memory == "fetched" else schema.unlabelled(baseline)
        if own.n_rows and (is_first or not stored):
            earlier.insert(0, own)
            files.append((own, own.n_rows))
        is_new[wanted] = rows.new_rows(part, baseline, files)
        if is_first or not stored or is_new[wanted].any():
            remembered = change.keep(rows.remember(part, schema.join(earlier)), part.n_rows)
            change.set(**{memory: remembered}, fetched_under=state.baseline.job_id)
    return rows.where(table, is_new)
