"""Fetching an HLS stream's files over HTTPS. FFmpeg would not hand its CA file on from the playlist to the segments."""

import base64
import io
import ssl
from collections.abc import Mapping
from http.client import HTTPException
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit
from urllib.request import Request, urlopen

from earmark.audio.live.arrivals import STALL_S
from earmark.audio.live.tls import certificate_fault
from earmark.errors import AudioError

_MAX_FILE_BYTES = 2**28


class SegmentFetcher:
    def __init__(self, context: ssl.SSLContext) -> None:
        self._context = context

    def locate(self, url: str) -> str:
        """Where the playlist is after redirects, since its segments are named relative to that."""
        final_url = self._fetch(url, {})[1]
        given, final = urlsplit(url), urlsplit(final_url)
        return final._replace(netloc=given.netloc).geturl() if given.netloc.endswith(f"@{final.netloc}") else final_url

    def open(self, url: str, _flags: int, options: Mapping[str, str]) -> io.BytesIO:
        """As PyAV's `io_open`."""
        return io.BytesIO(self._fetch(url, options)[0])

    def _fetch(self, url: str, options: Mapping[str, str]) -> tuple[bytes, str]:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https"):
            raise AudioError("its playlist names a segment that is encrypted, or not on a web server")
        user, _, host = parts.netloc.rpartition("@")
        request = Request(parts._replace(netloc=host).geturl())
        if user:
            request.add_unredirected_header(
                "Authorization", f"Basic {base64.b64encode(unquote(user).encode()).decode()}"
            )
        if "end_offset" in options:
            request.add_header("Range", f"bytes={options.get('offset', 0)}-{int(options['end_offset']) - 1}")
        try:
            with urlopen(request, timeout=STALL_S, context=self._context) as response:
                return response.read(_MAX_FILE_BYTES), response.url
        except HTTPError as error:
            raise AudioError(f"the server answered {error.code} {error.reason}") from None
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            if isinstance(reason, ssl.SSLCertVerificationError):
                raise AudioError(certificate_fault(reason)) from None
            raise AudioError(getattr(reason, "strerror", None) or "no answer") from None
