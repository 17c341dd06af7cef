"""Numbers, dates and labels as the document words them."""

from datetime import date


def in_words(label: str) -> str:
    return label.replace("_", " ")


def counted(number: int, noun: str) -> str:
    return f"1 {noun} was" if number == 1 else f"{number:,} {noun}s were"


def length_text(seconds: float) -> str:
    """To the second below an hour, and to the minute above."""
    if 0 < seconds < 0.5:
        return "under 1 s"
    minutes, rest_s = divmod(round(seconds), 60)
    hours, rest = divmod(round(seconds / 60), 60)
    parts = [(hours, "h"), (rest, "min")] if minutes >= 60 else [(minutes, "min"), (rest_s, "s")]
    return " ".join(f"{number:,} {unit}" for number, unit in parts if number) or "0 s"


def day_text(day: date, *, short: bool = False) -> str:
    return f"{day:%a} {day.day} {day:%b} {day.year}" if short else f"{day:%A} {day.day} {day:%B} {day.year}"
