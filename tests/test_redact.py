import random

import pytest

from earmark.redact import redact, shown_address


@pytest.mark.parametrize(
    ("address", "shown"),
    [
        ("rtsp://me:secret@cam:554/a", "rtsp://cam:554"),
        ("RTSP://me:p@secret@Cam/a", "rtsp://cam"),
        ("rtsp://me:top secret@cam/a", "rtsp://cam"),
        ("rtsp://me:secret@[fe80::1]:554/a", "rtsp://[fe80::1]:554"),
        ("rtsps://10.0.0.1:7441/secret?enableSrtp", "rtsps://10.0.0.1:7441"),
        ("http://cam/a?user=me&pwd=secret", "http://cam"),
        ("rtsp://cam/user=me&password=secret&x=1", "rtsp://cam"),
        ("rtsp://cam;key=secret", "rtsp://..."),
        ("rtsp://me:p@secret/x@cam/a", "rtsp://..."),
        ("rtsp://me:1234/secret@cam/a", "rtsp://..."),
        ("http://cam/a?pwd=p@secret", "http://..."),
        ("rtsp://me:secret", "rtsp://..."),
        ("rtsp:/me:secret@cam/a", "rtsp://cam"),
        ("me:secret@cam/a", "cam"),
        ("cam:554/secret", "cam:554"),
        ("cam/a?token=secret", "cam"),
    ],
)
def test_an_address_is_shown_as_scheme_host_and_port(address, shown):
    assert shown_address(address) == shown
    assert redact(f"cannot open '{address}': no answer") == f"cannot open '{shown}': no answer"


def test_no_part_of_any_password_is_shown():
    rng = random.Random(0)
    for _ in range(2000):
        password = "".join(rng.choices(["Z", "Q", "7", *"@ /?#:;&=%'\"[]\\,"], k=rng.randint(1, 8)))
        address = f"rtsp://me:{password}@cam/QZ"
        assert not set("ZQzq7") & set(shown_address(address) + redact(f"{address}: no answer")), password


@pytest.mark.parametrize(
    "text", ["/home/me@work/a.wav: damaged", r"C:\me@work\a.wav: damaged", "10.0.0.5/11:07:18@park.wav: damaged"]
)
def test_file_names_are_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "arguments",
    [
        ["listen", "rtsp://me:top", "secret", "secret@127.0.0.1/a"],
        ["listen", "me:top secret@127.0.0.1/a"],
        ["listen", "127.0.0.1/secret"],
        ["detect", "rtsp://me:p@secret@127.0.0.1/secret"],
    ],
)
def test_refusals_show_no_secret(cli, arguments):
    outcome = cli(*arguments)
    outcome.refused()
    assert "secret" not in outcome.err + outcome.out
