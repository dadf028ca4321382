"""Gives each holder of an SSH key a separate saves directory."""

import base64
import hashlib
import os
from contextlib import suppress
from pathlib import Path

from core.classroom.ssh_keys import KEY_FIELD_COUNTS, find_fields_end
from core.storage.directory import SaveExistsError, Saves
from core.storage.handle import SaveHandle, SaveLockedError
from core.storage.relocation import move_save
from core.utils.errors import TrainerError, translate_os_errors

_CERTIFICATE_SUFFIX = b"-cert-v01@openssh.com"


def open_guest_saves(root_saves: Saves) -> Saves:
    """Return the saves of this SSH login's key, in a subdirectory of `root_saves`.

    The subdirectory is named by the key's SHA256 fingerprint, as `ssh-keygen -l` prints it but with -_ for +/.
    """
    # With ExposeAuthInfo, sshd names a file that has a line "publickey TYPE BASE64" for the key it accepted.
    try:
        lines = Path(os.environ["SSH_USER_AUTH"]).read_text(encoding="utf-8").splitlines()
        credential = base64.b64decode(next(line.split()[2] for line in lines if line.startswith("publickey ")))
    except KeyError, OSError, StopIteration, IndexError, ValueError:
        raise TrainerError("--kiosk needs a login by SSH key, with ExposeAuthInfo yes in sshd_config") from None
    public_key = _extract_public_key(credential)
    guest_saves = _open_key_saves(root_saves, public_key)
    if public_key != credential:  # Earlier releases created a directory for each certificate.
        _move_saves(_open_key_saves(root_saves, credential), guest_saves)
    return guest_saves


def _open_key_saves(root_saves: Saves, key: bytes) -> Saves:
    fingerprint = base64.urlsafe_b64encode(hashlib.sha256(key).digest()).decode().rstrip("=")
    return Saves(root_saves.directory / f"key-{fingerprint}", is_confined=True)


def _extract_public_key(credential: bytes) -> bytes:
    """Return the key that `credential` certifies, in SSH wire format, or `credential` if it is no known certificate.

    A certificate starts with its type, a nonce and the key's fields, each with a 4-byte length (PROTOCOL.certkeys).
    """
    credential_type = credential[4 : find_fields_end(credential, 1)]
    key_type = credential_type.removesuffix(_CERTIFICATE_SUFFIX)
    if key_type == credential_type or key_type not in KEY_FIELD_COUNTS:
        return credential
    fields = credential[find_fields_end(credential, 2) : find_fields_end(credential, 2 + KEY_FIELD_COUNTS[key_type])]
    type_name = key_type + b"@openssh.com" if key_type.startswith(b"sk-") else key_type
    return len(type_name).to_bytes(4) + type_name + fields


def _move_saves(source_saves: Saves, target_saves: Saves) -> None:
    """Move every save, renaming on a collision. A locked save is skipped until the next login."""
    for name in source_saves.names():
        with suppress(SaveLockedError), SaveHandle(name, source_saves.resolve_path(name)) as source:
            try:
                target = target_saves.create_handle(name)
            except SaveExistsError, SaveLockedError:
                target = target_saves.create_numbered_handle(name)
            with target, translate_os_errors(f"cannot move the save {name}"):
                move_save(source.path, target.path)
