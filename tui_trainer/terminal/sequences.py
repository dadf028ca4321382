"""Splits terminal input into tokens (characters, escape sequences and pastes), wherever the reads divide it.

A sequence is matched by its ECMA-48 syntax and not against a list, so no part of an unknown one becomes a key.
"""

import re

ESC = "\x1b"
PASTE_START = "\x1b[200~"
PASTE_END = "\x1b[201~"
CURSOR_REPORT = re.compile(r"\x1b\[(\d{1,4});(\d{1,4})R")

_COMPLETE_TOKEN = re.compile(
    r"""[^\x1b]
    | \x1b\[200~ .*? \x1b\[201~ (?: (?:(?!\x1b\[200~).)* \x1b\[201~ )?  # A paste, which may contain an end marker.
    | \x1b\[M [^\x1b]{3}                                                # An X10 mouse report.
    | \x1b?\x1b (?: \[\[?|O ) [\d;]* [A-DFH]                            # A cursor key; Alt may add an Esc prefix.
    | \x1b (?!\[200~|\[M) (?: \[\[?+|O ) [ -?]* [@-~]                   # Any other CSI or SS3 sequence.
    | \x1b [\]PX^_] [^\x1b\x07]* (?: \x07|\x1b\\ )                      # A control string, such as a colour report.
    | \x1b [^\x1b\[O\]PX^_]                                             # Alt and a key.
    """,
    re.VERBOSE | re.DOTALL,
)
_PARTIAL_TOKEN = re.compile(
    r"\x1b(?:\[200~.*|\[M[^\x1b]{0,2}|(?:\[\[?|O)[ -?]*|[\]PX^_][^\x1b\x07]*(?:\x1b\Z)?|)", re.DOTALL
)
# How long to wait for the remainder of a partial token, in seconds.
_ESCAPE_TIMEOUT = 0.03
_ESCAPE_TIMEOUT_WITH_REPLY_PENDING = 0.25
_SEQUENCE_TIMEOUT = 0.3
_PASTE_TIMEOUT = 2.0


class InputTokenizer:
    """An incremental tokenizer, which buffers a partial token until it is completed or expired."""

    def __init__(self) -> None:
        self._partial_token = ""
        self._expired_token = ""
        self._last_feed_time = 0.0

    def get_deadline(self, is_reply_pending: bool) -> float | None:
        """Return the time at which to call `expire_partial_token`, or None if there is no partial token.

        A lone Esc has a longer timeout if `is_reply_pending`, since it may be the start of a cursor report.
        """
        if not self._partial_token:
            return None
        if self._partial_token == ESC:
            timeout = _ESCAPE_TIMEOUT_WITH_REPLY_PENDING if is_reply_pending else _ESCAPE_TIMEOUT
        else:
            timeout = _PASTE_TIMEOUT if self._partial_token.startswith(PASTE_START) else _SEQUENCE_TIMEOUT
        return self._last_feed_time + timeout

    def expire_partial_token(self) -> list[str]:
        """Discard the partial token. Return `[ESC]` if it was a lone Esc, which is a key, and otherwise no tokens."""
        self._expired_token = self._partial_token
        self._partial_token = ""
        return [ESC] if self._expired_token == ESC else []

    def feed_text(self, text: str, now: float) -> list[str]:
        """Consume `text`, which was read at the time `now`, and return the tokens that it completes."""
        tokens: list[str] = []
        if self._partial_token.startswith(PASTE_START):
            # Cursor reports must not extend the timeout of a paste whose end marker was lost.
            tokens = [report[0] for report in CURSOR_REPORT.finditer(text)]
            text = CURSOR_REPORT.sub("", text)
        if not text:
            return tokens
        if self._partial_token == ESC and text[0] not in "[O":  # Alt sends its Esc and its key in one read.
            tokens += self.expire_partial_token()
        elif self._expired_token and self._completes_expired_token(text):
            self._partial_token = self._expired_token
        text = self._partial_token + text
        self._partial_token = self._expired_token = ""
        self._last_feed_time = now
        index = 0
        while index < len(text):
            if match := _COMPLETE_TOKEN.match(text, index):
                tokens.append(match[0])
            elif (match := _PARTIAL_TOKEN.match(text, index)) and match.end() == len(text):
                self._partial_token = match[0]
            assert match
            if match[0] == ESC and not self._partial_token:
                tokens.append(ESC)
            index = match.end()
        return tokens

    def _completes_expired_token(self, text: str) -> bool:
        """Return whether `text` starts with the delayed remainder of the expired CSI sequence.

        A remainder of one character is more probably a key, unless it completes a cursor report.
        """
        match = _COMPLETE_TOKEN.match(self._expired_token + text)
        if not match or match[0][1] != "[":
            return False
        return match.end() > len(self._expired_token) + 1 or bool(CURSOR_REPORT.fullmatch(match[0]))
