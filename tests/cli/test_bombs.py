"""Files made to exhaust the machine are refused by a process with too little memory for them."""

import resource
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

CAP = 600 * 2**20
MEGABYTE = bytes(2**20)


def png_bomb(folder):
    """Nine hundred megapixels, in a few megabytes."""

    def chunk(kind, body):
        return (
            struct.pack(">I4s", len(body), kind) + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    packer = zlib.compressobj(1)
    rows = b"".join(packer.compress(MEGABYTE) for _ in range(860)) + packer.flush()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 30_000, 30_000, 8, 0, 0, 0, 0))
    path = folder / "bomb.png"
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b""))
    return ["view", path, folder / "out.png"], "megapixels"


def zip_bomb(folder):
    with (
        zipfile.ZipFile(
            path := folder / "bomb.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1
        ) as archive,
        archive.open("Normal/a.png", "w") as member,
    ):
        member.writelines([MEGABYTE] * 800)
    return ["inspect", path], "expands past"


def escaping_zip(folder):
    with zipfile.ZipFile(path := folder / "escape.zip", "w") as archive:
        archive.writestr("../../a.png", "")
    return ["inspect", path], "outside its folder"


def billion_laughs(folder):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    text = f'<!DOCTYPE a [<!ENTITY e0 "ha">{entities}]><annotation>&e10;</annotation>'
    (folder / "a.xml").write_text(text)
    (folder / "a.png").touch()
    return ["inspect", folder], "entities"


@pytest.mark.parametrize("make", [png_bomb, zip_bomb, escaping_zip, billion_laughs])
def test_it_is_refused_in_one_line_under_a_memory_cap(make, tmp_path, monkeypatch):
    arguments, cause = make(tmp_path)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")  # each thread's buffers count towards the cap
    result = subprocess.run(
        [sys.executable, "-m", "cxrcore", *arguments],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (CAP, CAP)),
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr
