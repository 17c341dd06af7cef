"""Building and running an exported C library, for the tests and the device benchmark."""

import re
import subprocess
from pathlib import Path

import numpy as np


def make(folder, *arguments):
    done = subprocess.run(
        ["make", "--silent", "-C", folder / "examples", *arguments],
        capture_output=True,
        text=True,
        stdin=subprocess.DEVNULL,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not re.search(r"\.[ch]:\d+.*warning", done.stderr), done.stderr
    return done.stdout


def run_host(folder, *arguments, **options):
    lines = subprocess.check_output([folder / "examples/host", *arguments], **options).decode().splitlines()
    return [line.split("\t") for line in lines]


def c_events(folder, samples):
    """The onset, offset and label of each event in int16 samples. Each must be told of twice, and in order."""
    started, events = {}, []
    for edge, onset, offset, _, label in run_host(folder, "--events", input=samples.tobytes()):
        if edge == "start":
            assert label not in started
            started[label] = onset
        else:
            assert started.pop(label) == onset
            events.append((float(onset), float(offset), label))
    assert not started
    return events


def count_matches(events, found_in_c, within_s):
    """How many of Python's events have one of their own in C, with the same label, start and end."""
    left = list(found_in_c)
    for event in events:
        for onset, offset, label in left:
            if label == event.label and max(abs(onset - event.onset), abs(offset - event.offset)) <= within_s + 0.0015:
                left.remove((onset, offset, label))
                break
    return len(found_in_c) - len(left)


def run_cortex_m4(folder, *arguments):
    """The lines that the image prints for its audio, and its costs."""
    *lines, instructions, stack = make(folder, "--always-make", "qemu", *arguments).splitlines()
    sizes = subprocess.check_output(["arm-none-eabi-size", "-A", folder / "examples/cortex_m4.elf"], text=True)
    section = {name: int(size) for name, size in re.findall(r"^\.(\S+)\s+(\d+)", sizes, re.MULTILINE)}
    return lines, {
        "flash_bytes": sum(section.get(name, 0) for name in ("text", "ARM.exidx", "data")),
        "ram_bytes": sum(section.get(name, 0) for name in ("data", "bss", "stack")),
        "stack_bytes": int(stack.split()[-1]),
        "instructions_per_second_of_audio": int(instructions.split()[-1]),
    }


def c_frames(folder, samples, bands):
    """The frames that the exported C front end in `folder` makes of int16 samples."""
    sources = [Path(__file__).with_name("print_frames.c"), folder / "earmark_frontend.c"]
    subprocess.run(
        ["cc", "-std=c99", "-O2", "-Wall", "-Wextra", "-Werror", "-I", folder, *sources, "-o", folder / "frames"],
        check=True,
    )
    printed = subprocess.check_output(folder / "frames", input=samples.tobytes())
    return np.frombuffer(printed, np.float32).reshape(-1, bands)
