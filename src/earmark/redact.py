"""Keeping passwords out of everything that is printed or published."""

import re


def redact(text: str) -> str:
    """Drop the user, password and query from each URL. A path turns `://` into `:/`, so that counts too."""
    text = re.sub(r"(\b[a-z][a-z0-9+]+://?).*@", r"\1", text, flags=re.IGNORECASE)
    return re.sub(
        r"(\b[a-z][a-z0-9+]+://?\S*?)(?:[?;]|[/&_](?:user|pass|pwd|token)\w*=)\S*", r"\1", text, flags=re.IGNORECASE
    )
