"""What people said of events after listening to them."""

from earmark.errors import DataError
from earmark.store.database import Store
from earmark.store.reading import StoredEvent, event_pieces, pieces
from earmark.store.totals import refresh_totals

VERDICTS = ("confirmed", "rejected", "relabelled")


def correct(store: Store, event_id: int, verdict: str | None, label: str | None = None) -> None:
    """Judge an event, in every file that it runs across. A verdict of None takes the correction back."""
    if verdict not in (*VERDICTS, None):
        raise DataError(f"'{verdict}' is not a verdict; use {', '.join(VERDICTS)}")
    label = (label or "").strip() if verdict == "relabelled" else None
    if label == "":
        raise DataError("relabelling an event needs its new label")
    with store.transaction() as sql:
        if not (parts := pieces(store, event_id)):
            raise DataError(f"{store.path}: has no event {event_id}; its recording may have been analysed again")
        for part in parts:
            # To confirm an event that was relabelled is to confirm the label that it shows.
            shown = label or (part.label if verdict == "confirmed" else part.model_label)
            outcome = verdict
            if verdict in ("confirmed", "relabelled"):
                outcome = "confirmed" if shown == part.model_label else "relabelled"
            sql.execute("UPDATE events SET verdict = ?, label = ? WHERE id = ?", (outcome, shown, part.id))
        spans = [(part.clock_s, part.clock_s + part.offset - part.onset) for part in parts if part.clock_s is not None]
        if spans:
            refresh_totals(store, min(first_s for first_s, _ in spans), max(last_s for _, last_s in spans))


def corrections(store: Store) -> list[StoredEvent]:
    """Every event with a verdict, as it lies in a single file."""
    return event_pieces(store, "WHERE t.verdict IS NOT NULL ORDER BY r.id, t.onset")
