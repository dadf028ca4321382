"""The command line of the benchmarks whose only arguments are section names."""

import os
import sys
import tempfile


def run_sections(sections):
    """Call the functions in the dict `sections` that `sys.argv` names, or all, each with an empty saves directory."""
    for name in sys.argv[1:] or sections:
        with tempfile.TemporaryDirectory() as os.environ["TUI_TRAINER_SAVES"]:
            print(f"\n{name}", flush=True)
            sections[name]()
