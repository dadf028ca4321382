"""Parses and validates SSH public keys, in OpenSSH's one-line format or that of RFC 4716."""

import base64
import html
import re
from itertools import accumulate

from core.utils.errors import TrainerError

KEY_FIELD_COUNTS = {
    b"ssh-rsa": 2,
    b"ssh-dss": 4,
    b"ssh-ed25519": 1,
    b"ecdsa-sha2-nistp256": 2,
    b"ecdsa-sha2-nistp384": 2,
    b"ecdsa-sha2-nistp521": 2,
    b"sk-ssh-ed25519": 2,
    b"sk-ecdsa-sha2-nistp256": 3,
}
"""The number of fields after the key type."""
PRIVATE_KEY_PATTERN = re.compile(r"PRIVATE KEY-|PRIVATE KEY -|PuTTY-User-Key-File|Private-Lines:")

_MIN_RSA_BITS, _MAX_RSA_BITS = 1024, 16384
"""OpenSSH's SSH_RSA_MINIMUM_MODULUS_SIZE and SSHBUF_MAX_BIGNUM."""
_POINT_SIZES = {b"nistp256": 65, b"nistp384": 97, b"nistp521": 133}
_ONE_LINE_PREFIX = re.compile(r"((?:ssh|ecdsa|sk)-[a-z0-9@.-]{1,60})\s+(?=AAAA)")
_RFC_4716 = re.compile(r"-+ ?BEGIN SSH2 PUBLIC KEY ?-+.*?(AAAA[B-Z].*)", re.DOTALL)
_RFC_4716_END = re.compile(r"-{1,5} ?END SSH2 PUBLIC KEY")
_KEY_MATERIAL = re.compile(r"AAAA[B-Z][A-Za-z0-9+/]{19}|BEGIN [A-Z0-9 ]{0,20}PUBLIC KEY")
_HTML_TAG = re.compile(r"</?(?:p|div|br|span|pre|code)\b[^<>@]*>")
_DAMAGED_KEY_MESSAGE = "the key is damaged or cut short; copy the whole line of the .pub file again"


def find_fields_end(blob: bytes, field_count: int) -> int:
    """Return the offset after the first `field_count` fields of `blob`. A field is a 4-byte length and its bytes."""
    end = 0
    for _ in range(field_count):
        end += 4 + int.from_bytes(blob[end : end + 4])
    return end


def contains_key(text: str) -> bool:
    """Return whether `text` contains key material, valid or not."""
    return bool(
        _KEY_MATERIAL.search("".join(text.split())) or _KEY_MATERIAL.search(text) or PRIVATE_KEY_PATTERN.search(text)
    )


def parse_public_key(text: str) -> str:
    """Return the key in `text` as "TYPE BASE64", re-encoded so that no other text reaches authorized_keys."""
    if PRIVATE_KEY_PATTERN.search(text):
        raise TrainerError("that is a private key, which must stay secret; ask for a new key's public half (.pub)")
    text = html.unescape(_HTML_TAG.sub(" ", text)).strip()  # Course systems export an essay answer as HTML.
    if len(_ONE_LINE_PREFIX.findall(text)) + text.count("BEGIN SSH2") > 1:
        raise TrainerError("a cell holds one key; put a second key in another column, or in a copy of the row")
    if one_line := _ONE_LINE_PREFIX.match(text):
        declared_type, encoded = one_line[1].encode(), text[one_line.end() :]
    elif block := _RFC_4716.match(text):
        declared_type, encoded = b"", _RFC_4716_END.split(block[1])[0]
    elif text.startswith("AAAA"):
        raise TrainerError("the key lacks its type, such as ssh-ed25519; copy the whole line of the .pub file")
    else:
        raise TrainerError("a key is the line of a .pub file, such as ssh-ed25519 AAAA..., with no options before it")
    fields, blob = _decode_blob(encoded.split(), declared_type)
    _validate_fields(*fields)
    return f"{fields[0].decode()} {base64.b64encode(blob).decode()}"


def _decode_blob(words: list[str], declared_type: bytes) -> tuple[list[bytes], bytes]:
    """Return a key's fields, starting with its type, and its binary encoding.

    Args:
        words: The base64, which may be wrapped, and any comment. The key's length prefixes determine where it ends.
        declared_type: The type that precedes the base64 in the one-line format; empty for RFC 4716.
    """
    joined = "".join(words)
    digits = re.split(r"[^A-Za-z0-9+/]", joined, maxsplit=1)[0]
    data = base64.b64decode(digits + "A" * (-len(digits) % 4))
    key_type = declared_type or data[4 : find_fields_end(data, 1)]
    field_count = KEY_FIELD_COUNTS.get(key_type.removesuffix(b"@openssh.com"))
    if field_count is None or key_type == b"ssh-dss":
        type_name = key_type[:60].decode(errors="replace")
        raise TrainerError(f"{type_name} is not a plain key that OpenSSH accepts; use ssh-keygen -t ed25519")
    size = find_fields_end(data, 1 + field_count)
    blob = data[:size]
    encoded = base64.b64encode(blob).decode()
    if len(blob) != size or not joined.startswith(encoded) or len(encoded) not in accumulate(map(len, words)):
        raise TrainerError(_DAMAGED_KEY_MESSAGE)
    fields = [
        blob[find_fields_end(blob, index) + 4 : find_fields_end(blob, index + 1)] for index in range(1 + field_count)
    ]
    if fields[0] != key_type:
        raise TrainerError(_DAMAGED_KEY_MESSAGE)
    return fields, blob


def _validate_fields(key_type: bytes, *fields: bytes) -> None:
    """Check the size of the RSA modulus, the ECDSA curve and point, or the 32-byte Ed25519 key in `fields`."""
    if key_type == b"ssh-rsa":
        if not _MIN_RSA_BITS <= (bit_count := int.from_bytes(fields[1]).bit_length()) <= _MAX_RSA_BITS:
            raise TrainerError(
                f"the RSA key has {bit_count} bits, and OpenSSH accepts {_MIN_RSA_BITS} to {_MAX_RSA_BITS}; "
                "use ssh-keygen -t ed25519"
            )
    elif b"ecdsa" in key_type:
        if fields[0] not in key_type or len(fields[1]) != _POINT_SIZES.get(fields[0]):
            raise TrainerError(_DAMAGED_KEY_MESSAGE)
    elif len(fields[0]) != 32:
        raise TrainerError(_DAMAGED_KEY_MESSAGE)
