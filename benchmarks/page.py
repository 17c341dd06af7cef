"""The page on stores of made-up events: in Chromium for a tenth of a year and a year, and saved.

python -m benchmarks.page
"""

import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import earmark
from benchmarks.store import FIRST, LABELS, fill
from benchmarks.timing import median_s, save
from earmark.store import writing
from earmark.store.database import Store
from earmark.store.identity import FileIdentity

SETTLED = "body[aria-busy=false]"


def fill_with_levels(store: Store, day_count: int) -> None:
    """`detect --store` also keeps each minute's levels."""
    fill(store, day_count)
    store.query(
        """WITH RECURSIVE minutes(at) AS (SELECT 0 UNION ALL SELECT at + 60 FROM minutes WHERE at < 3540)
        INSERT INTO levels (analysis_id, onset, offset, clock_s, covered_s, laeq_db, lafmax_db, overload, detail)
        SELECT analysis_id, at, at + 60, clock_s + at, 60, -50 + at % 7, -30 + at % 11, 0, zeroblob(100)
        FROM coverage CROSS JOIN minutes"""
    )


def fill_with_files(store: Store, file_count: int) -> None:
    """A recorder that wakes for a minute in every five, so that no two files can be drawn as one."""
    with store.transaction():
        for number in range(file_count):
            file = FileIdentity(store.folder / f"wood/{number}.flac", 1, 1, str(number))
            start = FIRST + timedelta(minutes=5 * number)
            analysis = writing.begin_analysis(store, file, "events", {"labels": LABELS}, start=start, duration_s=60)
            writing.add_coverage(store, analysis, 0, 60)
            writing.add_events(store, analysis, [earmark.Event(5, 7, LABELS[number % 10], 0.9, -9, -30)])


def measure(browser: Browser, path: Path) -> dict:
    page, saved = browser.new_page(viewport={"width": 1380, "height": 900}), path.with_suffix(".html")
    page.set_default_timeout(300_000)

    def open_s(url: str) -> float:
        return median_s(lambda: (page.goto("about:blank"), page.goto(url), page.wait_for_selector(SETTLED)))

    def keys_s(*keys: str) -> float:
        return median_s(lambda: [(page.keyboard.press(key), page.wait_for_selector(SETTLED)) for key in keys], 1)

    def reject() -> None:
        page.keyboard.press("x")
        rejected.append(1)
        page.wait_for_selector(f"#totals:has-text('{len(rejected)} more rejected')")

    with earmark.review(path, port=0) as server:
        figures, rejected = {"open_s": open_s(server.url)}, []
        page.click("#calendar tbody th button")
        page.wait_for_selector(SETTLED)
        figures["next_day_s"] = keys_s("ArrowRight")
        page.click("#events tbody .sound")
        page.uncheck("#autoplay")
        figures["verdict_to_totals_s"] = median_s(reject)
        figures["show_all_s"] = median_s(
            lambda: (page.keyboard.press("0"), page.wait_for_selector(SETTLED)), 1, warm_up=False
        )
    figures["save_s"] = median_s(lambda: earmark.write_report(path, saved), 1, warm_up=False)
    return figures | {"saved_mb": round(saved.stat().st_size / 1e6, 1), "open_saved_s": open_s(saved.as_uri())}


if __name__ == "__main__":
    stores = {
        "36 days": (fill_with_levels, 36),
        "365 days": (fill_with_levels, 365),
        "100,000 files": (fill_with_files, 100_000),
    }
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        chromium, results = playwright.chromium.launch(executable_path=shutil.which("chromium")), {}
        for name, (make, size) in stores.items():
            with Store(Path(scratch, f"{size}.db"), create=True) as store:
                make(store, size)
                [(event_count,)] = store.query("SELECT count(*) FROM events")
            results[name] = {"events": event_count, **measure(chromium, store.path)}
        save("page", results)
