"""The page as one document, put together from the files in `page/`."""

import base64
import hashlib
from importlib.resources import files

# In this order they make one script. Each uses only those before it, but for `app`'s state and actions.
_SCRIPTS = (
    *("format", "dom", "totals", "backends", "player", "spectrogram", "timeline"),
    *("calendar", "list", "inspector", "about", "live", "app"),
)


def page_html(saved_data: str = "") -> str:
    """Without `saved_data`, the page asks the server that sent it."""
    folder = files("earmark.reviewing") / "page"
    script = "\n".join((folder / f"{name}.js").read_text("utf-8") for name in _SCRIPTS)
    style = (folder / "style.css").read_text("utf-8")
    server = "none" if saved_data else "self"
    policy = (
        f"default-src 'none'; script-src {_hash_source(script)}; style-src {_hash_source(style)}; img-src data:; "
        f"media-src blob:; connect-src '{server}'; base-uri 'none'; form-action 'none'"
    )
    html = (folder / "index.html").read_text("utf-8")
    for name, text in {"POLICY": policy, "STYLE": style, "SCRIPT": script, "DATA": saved_data}.items():
        html = html.replace(f"@{name}@", text)
    return html


def _hash_source(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
