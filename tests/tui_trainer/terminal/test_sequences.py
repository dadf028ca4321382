"""`InputTokenizer` and `parse_token`: from chunks of terminal input to key events."""

import random

import pytest
from textual import events
from textual._ansi_sequences import ANSI_SEQUENCES_KEYS
from textual._xterm_parser import XTermParser

from tui_trainer.terminal.sequences import InputTokenizer
from tui_trainer.terminal.textual_private.parsing import parse_token

TIMEOUT = None
"""In place of a chunk: no input arrives until the partial token expires."""
NON_KEY_SEQUENCES = [
    *("\x1b[97;6u", "\x1b[1;3D", "\x1b[27;5;121~", "\x1b[167;5u", "\x1b[?62;4c", "\x1b[[Z", "\x1bO5y", "\x1b[12;40R"),
    *("\x1b[<64;3;3M", "\x1b[<128;3;3M", "\x1b[<0;-1;3M", "\x1b[M`yn", f"\x1b[{'1;' * 40}y"),
    *("\x1b[200~y\x1bu\x1b[A\x03\x1b[201~", "\x1b]11;rgb:bb/bb/bb\x07", "\x1bP>|tmux\x1b\\"),
]


def parse_keys(*chunks):
    """Return the name of each key in `chunks`, and "click" for each mouse button press."""
    tokenizer = InputTokenizer()
    parser = XTermParser()
    tokens = []
    for chunk in chunks:
        tokens += tokenizer.feed_text(chunk, 0.0) if chunk else tokenizer.expire_partial_token()
    parsed_events = [event for token in tokens for event in parse_token(token, parser)]
    return [
        getattr(event, "key", "click") for event in parsed_events if isinstance(event, events.Key | events.MouseDown)
    ]


@pytest.mark.parametrize("sequence", NON_KEY_SEQUENCES)
def test_non_key_sequence_yields_no_key_at_any_split(sequence):
    for index in range(1 if sequence[1] in "[O" else 2, len(sequence)):
        assert parse_keys(f"y{sequence[:index]}", f"{sequence[index:]}n", TIMEOUT) == ["y", "n"]


@pytest.mark.parametrize(
    ("chunks", "expected"),
    [
        (["\x1b", TIMEOUT], ["escape"]),
        (["\x1b", "y"], ["escape", "y"]),
        (["\x1b\x1b", TIMEOUT], ["escape", "escape"]),
        (["\x1b\x1b[2;2R"], ["escape"]),
        (["\x1b", TIMEOUT, "[", "]"], ["escape", "left_square_bracket", "right_square_bracket"]),
        (["\x1by\x1bu\x1b\r\x1b\x1b[D"], []),
        (["\x1b[A\x1bOB\x1b[Z\x1b[5~\x1bOk\x1b[<0;3;3M"], ["up", "down", "shift+tab", "pageup", "plus", "click"]),
        (["\x1b[2;", TIMEOUT, "y"], ["y"]),
        (["\x1b[2;", TIMEOUT, "7Ry"], ["y"]),
        (["\x1b[2;\x1b[A"], ["up"]),
        (["\x1b[200~yy", TIMEOUT, "n"], ["n"]),
        (["\x1b[200~a\x1b[201~yq\x1b[201~n"], ["n"]),
        (["\x1b[200~a\x1b[201~y\x1b[200~q\x1b[201~"], ["y"]),
    ],
)
def test_chunks_yield_expected_keys(chunks, expected):
    assert parse_keys(*chunks) == expected


def test_modified_key_never_yields_an_unmodified_key():
    sequences = [sequence for sequence in ANSI_SEQUENCES_KEYS if ";" in sequence]
    keys = [key for sequence in sequences for key in parse_keys(sequence, TIMEOUT)]
    assert "ctrl+left" in keys
    assert [key for key in keys if "+" not in key] == []


def test_tokenizer_recovers_from_random_input_after_a_timeout():
    rng = random.Random(0)
    fragments = [*"\x1b\x1b\x1b[[O;1MRP]\\\x07\x00é<~", "\x1b[200~", "\x1b[201~"]
    for _ in range(2000):
        chunks = ["".join(rng.choices(fragments, k=rng.randrange(6))) for _ in range(4)]
        assert parse_keys(*chunks, TIMEOUT, "y")[-1] == "y"
