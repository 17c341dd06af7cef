"""Whom to trust in an encrypted connection."""

import socket
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from earmark.audio.live.arrivals import STALL_S
from earmark.errors import AudioError, EarmarkError

TLS_PORTS = {"https": 443, "rtmps": 443, "rtsps": 322, "tls": 443}

_BUNDLE_NAMES = ("ca-certificates.crt", "ca-bundle.crt")


def trusting(ca_file: Path | None) -> ssl.SSLContext:
    """Trusts the certificates in this file alone, or with no file those of the system."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(ca_file) if ca_file else context.load_default_certs()
    except ssl.SSLError:
        raise EarmarkError(f"{ca_file}: not a certificate in PEM format") from None
    except OSError as error:
        raise EarmarkError(f"{ca_file}: {error.strerror}") from None
    return context


def certificate_fault(error: ssl.SSLCertVerificationError) -> str:
    return f"its certificate is not trusted ({error.verify_message.rstrip('.')}); name its file as the CA file"


def ffmpeg_options(url: str, ca_file: Path | None) -> dict[str, str]:
    """PyAV's own TLS library looks for the system's certificates where the machine that built it kept them."""
    trusted = ca_file or _system_bundle()
    options = {"tls_verify": "1", **({"ca_file": str(trusted)} if trusted else {})}
    if ca_file and (name := _own_name(url, ca_file)):
        options["verifyhost"] = name
    return options


def check_certificate(url: str, ca_file: Path | None) -> None:
    """FFmpeg calls a bad certificate an input/output error, so the cause is found by shaking hands again."""
    _handshake(url, trusting(ca_file))


def _system_bundle() -> str | Path | None:
    """FFmpeg takes one file. A Python that was not built for this system, such as uv's, may know only the folder."""
    paths = ssl.get_default_verify_paths()
    bundles = [Path(paths.capath, name) for name in _BUNDLE_NAMES] if paths.capath else []
    return paths.cafile or next(filter(Path.is_file, bundles), None)


def _own_name(url: str, ca_file: Path) -> str | None:
    """A camera's certificate seldom names its address. If it is the very one in the file, any name of it will do."""
    context = trusting(ca_file)
    context.check_hostname = False
    encoded, fields = _handshake(url, context)
    pem_body = "".join(ssl.DER_cert_to_PEM_cert(encoded).split("\n")[1:-2])
    if not encoded or pem_body not in "".join(ca_file.read_text("latin-1").split()):
        return None
    names = [name for kind, name in fields.get("subjectAltName", ()) if kind in ("DNS", "IP Address")]
    names += [name for part in fields["subject"] for kind, name in part if kind == "commonName"]
    return next(iter(names), None)


def _handshake(url: str, context: ssl.SSLContext) -> tuple[bytes, Any]:
    parts = urlsplit(url)
    if parts.scheme not in TLS_PORTS:
        return b"", {}
    try:
        with (
            socket.create_connection((parts.hostname, parts.port or TLS_PORTS[parts.scheme]), STALL_S) as plain,
            context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
        ):
            return secure.getpeercert(binary_form=True) or b"", secure.getpeercert()
    except ssl.SSLCertVerificationError as error:
        raise AudioError(certificate_fault(error)) from None
    except OSError, ValueError:  # FFmpeg meets these too, and names them
        return b"", {}
