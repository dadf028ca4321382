"""Detects the terminal's character encoding and colour depth from the environment."""

import codecs
import ctypes
import locale
import os
import re
import sys
from contextlib import suppress
from pathlib import Path

from rich.color import ColorSystem
from rich.console import COLOR_SYSTEMS, Console

# SSH always forwards TERM, but COLORTERM only if both ends are configured to. Rich gives these 16 or 256 colours.
_TRUECOLOR_TERM = re.compile(r"(?:^|-)(?:alacritty|contour|foot|ghostty|kitty|rio|wezterm|direct\d*|truecolor|24bit)\b")


def detect_color_system() -> ColorSystem | None:
    """Return the terminal's colour system, or None if NO_COLOR is set or the terminal is dumb."""
    name = Console(force_terminal=True, legacy_windows=False).color_system
    if os.environ.get("NO_COLOR") or name is None:
        return None
    term = os.environ.get("TERM", "").lower()
    if _TRUECOLOR_TERM.search(term):
        return ColorSystem.TRUECOLOR
    # Rich reads only the last suffix, and so misses screen-256color-bce.
    return ColorSystem.EIGHT_BIT if name == "standard" and "256color" in term else COLOR_SYSTEMS[name]


def is_locale_unicode() -> bool:
    """Return whether the locale that the process was started with uses UTF-8."""
    if sys.platform == "win32":
        return True
    is_coerced = _is_locale_coerced()
    ctype = _read_startup_ctype() if is_coerced else os.environ.get("LC_CTYPE")
    name = os.environ.get("LC_ALL") or ctype or os.environ.get("LANG", "")
    # Over SSH the client may name a locale that the server lacks; the name still gives the client's encoding.
    return "utf" in name.lower() or (not is_coerced and codecs.lookup(locale.getencoding()).name == "utf-8")


def _is_locale_coerced() -> bool:
    """Return whether Python overwrote LC_CTYPE at start-up, as it does for a C or missing locale (PEP 538)."""
    get_config = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_char_p)(("PyConfig_Get", ctypes.pythonapi))
    return bool(get_config(b"coerce_c_locale"))


def _read_startup_ctype() -> str:
    """Return LC_CTYPE as the process received it, or "" if it was unset or the system has no /proc."""
    with suppress(OSError):
        if match := re.search(rb"(?:^|\0)LC_CTYPE=([^\0]*)", Path("/proc/self/environ").read_bytes()):
            return os.fsdecode(match[1])
    return ""
