"""Parsing public keys, against keys that OpenSSH and PuTTY write."""

import base64
import shutil
import subprocess
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from core import TrainerError
from core.classroom.ssh_keys import parse_public_key
from devtools.sshd import make_fake_public_key, requires_openssh


def encode_key(key_type, *fields):
    blob = b"".join(len(field).to_bytes(4) + field for field in (key_type.encode(), *fields))
    return f"{key_type} {base64.b64encode(blob).decode()}"


def make_rsa_key(bit_count):
    return encode_key("ssh-rsa", b"\1\0\1", (2**bit_count - 1).to_bytes(bit_count // 8 + 1))


def run_tool(*arguments):
    return subprocess.check_output(arguments, text=True, timeout=60)


@pytest.mark.slow
@requires_openssh
@pytest.mark.parametrize(("key_type", "bit_count"), [("ed25519", 256), ("ecdsa", 256), ("ecdsa", 521), ("rsa", 1024)])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", " ", ""])
def test_parse_public_key_reads_rfc_4716_export(tmp_path, key_type, bit_count, line_end):
    run_tool("ssh-keygen", "-q", "-t", key_type, "-b", str(bit_count), "-N", "", "-C", "", "-f", tmp_path / "key")
    exported = run_tool("ssh-keygen", "-e", "-f", tmp_path / "key.pub")
    assert parse_public_key(exported.replace("\n", line_end)) == (tmp_path / "key.pub").read_text().strip()


@pytest.mark.skipif(not shutil.which("puttygen"), reason="PuTTY's tools are not installed")
def test_parse_public_key_reads_puttys_public_key_and_rejects_its_private_key(tmp_path):
    run_tool("puttygen", "-q", "-t", "ed25519", "--new-passphrase", "/dev/null", "-o", path := tmp_path / "key.ppk")
    expected = run_tool("puttygen", path, "-O", "public-openssh").split()[:2]
    assert parse_public_key(run_tool("puttygen", path, "-O", "public")).split() == expected
    with pytest.raises(TrainerError, match="private key"):
        parse_public_key(path.read_text())


@given(st.integers(1024, 4096), st.integers(20, 100), st.sampled_from(["", " laptop", " ana@pc (home)"]))
def test_parse_public_key_joins_wrapped_lines(bit_count, width, comment):
    key = make_rsa_key(bit_count)
    assert parse_public_key(textwrap.fill(key, width) + comment) == key


@given(st.integers(17, 79))
def test_parse_public_key_rejects_every_truncation(length):
    with pytest.raises(TrainerError, match="cut short"):
        parse_public_key(f"{make_fake_public_key(1)[:length]} ana@laptop")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (make_rsa_key(768), "has 768 bits"),
        (make_rsa_key(1023), "has 1023 bits"),
        (make_rsa_key(16385), "has 16385 bits"),
        (encode_key("ssh-ed25519", bytes(31)), "damaged"),
        (encode_key("ecdsa-sha2-nistp256", b"nistp384", bytes(97)), "damaged"),
        (encode_key("ssh-dss", *[b"\1"] * 4), "not a plain key"),
        (encode_key("ssh-ed25519-cert-v01@openssh.com", bytes(32)), "not a plain key"),
        (make_fake_public_key(1) + "AAAA", "damaged"),
        (make_fake_public_key(1).split()[1], "lacks its type"),
        ("PuTTY-User-Key-File-3: ssh-ed25519\nEncryption: none", "private key"),
        ("---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----", "private key"),
    ],
    ids=lambda value: value[:20],
)
def test_parse_public_key_names_the_cause(text, cause):
    with pytest.raises(TrainerError, match=cause):
        parse_public_key(text)
