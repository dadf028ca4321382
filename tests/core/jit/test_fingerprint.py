"""A fingerprint changes with the code and constants that are loaded, and with nothing else."""

import os
import shutil
import subprocess
import sys

import pytest

from core import Session
from core.jit.fingerprint import Bindings, compute_fingerprint, fingerprint_class
from core.training import loop
from core.utils import plugins
from devtools.commands import ROOT

FILES = {
    "constants.py": """
import numpy as np
BY_NAME, BY_MODULE, TABLE = 1, 10, np.array([100])
""",
    "helper.py": """
import numba
import constants
from core.jit import kernel
from constants import BY_NAME

@numba.njit
def get_jitted_value():
    return 1000

@kernel
def sum_constants():
    return BY_NAME + constants.BY_MODULE + constants.TABLE[0] + get_jitted_value()
""",
    "plugin.py": """
from typing import NamedTuple
from core.jit import count_actions
from helper import sum_constants

class Component(NamedTuple):
    action_mask: int

    def compute_value(self):
        return sum_constants() + 10000 + 100000 * count_actions(self.action_mask)
""",
    "main.py": """
import sys
from core import load_plugin
from core.jit.compiler import compile_kernel, on_compile

def call_component(component):
    return component.compute_value()

load_plugin("plugin.py")
component = sys.modules["tui_trainer_plugin_0_plugin"].Component(1)
exec(sys.argv[1])
on_compile.set(lambda _: print("compiled"))
print(compile_kernel(call_component, component)(component))
""",
}
EDITS = [
    ("constants.py", "= 1,", "= 2,", 111112),
    ("constants.py", " 10,", " 20,", 111122),
    ("constants.py", "[100]", "[200]", 111222),
    ("helper.py", "1000", "2000", 112222),
    ("plugin.py", "+ 10000 ", "+ 20000 ", 122222),
    ("core/jit/__init__.py", "count += 1", "count += 2", 222222),
]


@pytest.fixture
def project(tmp_path):
    """A plug-in, its helpers, and a copy of the engine that may be edited."""
    shutil.copytree(ROOT / "core", tmp_path / "core", ignore=shutil.ignore_patterns("__pycache__"))
    for name, text in FILES.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path


def run_main(project, code_after_import=""):
    command = [sys.executable, "-B", "main.py", code_after_import]
    return subprocess.check_output(command, cwd=project, text=True, timeout=100).split()


def replace_in_file(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.slow
def test_cache_key_changes_with_any_reachable_code_or_constant(project):
    assert run_main(project) == ["compiled", "111111"]
    replace_in_file(project / "helper.py", "@kernel", "# A comment changes nothing.\n@kernel")
    assert run_main(project) == ["111111"]
    for name, old, new, value in EDITS:
        replace_in_file(project / name, old, new)
        assert run_main(project) == ["compiled", str(value)], name


@pytest.mark.slow
def test_edit_between_import_and_compile_applies_to_the_next_process(project):
    edits = f"""
from pathlib import Path
for name, old, new, _ in {EDITS}:
    Path(name).write_bytes(Path(name).read_bytes().replace(old.encode(), new.encode()))
"""
    assert run_main(project, edits) == ["compiled", "111111"]
    assert run_main(project) == ["compiled", "222222"]


def test_load_plugin_rereads_a_file_with_unchanged_size_and_mtime(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    file = tmp_path / "quick.py"
    for value in (1, 2):
        file.write_text(f"VALUE = {value}", encoding="utf-8")
        os.utime(file, (1e9, 1e9))
        monkeypatch.setattr(plugins, "loaded_plugin_paths", [])
        plugins.load_plugin(file)
        assert value == sys.modules.pop("tui_trainer_plugin_0_quick").VALUE


def test_fingerprint_covers_a_component_whose_module_has_no_kernel(monkeypatch):
    component = Session("pacman", "q+reward-shaping").agent.component_classes[1]
    original_digest = compute_fingerprint((loop.run_steps, component), Bindings())
    monkeypatch.setattr(component, "get_reward_bonus", lambda self, situation, action: 0.0)
    assert compute_fingerprint((loop.run_steps, component), Bindings()) != original_digest


def fingerprint_source(source):
    namespace = {"__name__": "__main__"}
    exec(f"from core import *\nimport dataclasses, functools, types\n{source}", namespace)
    return fingerprint_class(namespace["Component"])


READS_DATA = "\nclass Component:\n def get_value(self): return data"


@pytest.mark.parametrize(
    "template",
    [
        "class Component:\n def get_value(self): return VALUE",
        "class Component:\n def __init__(self, rate=VALUE): pass",
        "class Component:\n rate = setting(VALUE, 'a rate')",
        "class Component:\n q = table('state', start=VALUE)",
        "class Component:\n @property\n def rate(self): return VALUE",
        "class Component:\n @staticmethod\n def get_value(): return VALUE",
        "class Component:\n @classmethod\n def get_value(cls): return VALUE",
        "class Component:\n @dataclasses.dataclass\n class Settings:\n  rate: int = setting(VALUE, 'a rate')",
        "class Base:\n rate = VALUE\nclass Component(Base): pass",
        "def data(): return VALUE" + READS_DATA,
        "@functools.cache\ndef data(): return VALUE" + READS_DATA,
        "data = {'rates': [{VALUE}]}" + READS_DATA,
        "data = [VALUE]; data.append(data)" + READS_DATA,
        "data = functools.partial(max, VALUE)" + READS_DATA,
        "data = types.SimpleNamespace(rate=VALUE)" + READS_DATA,
        "class Data: pass\ndata = Data(); data.rate = VALUE" + READS_DATA,
        "class Data: __slots__ = ('rate',)\ndata = Data(); data.rate = VALUE" + READS_DATA,
    ],
)
def test_fingerprint_class_depends_on_values_but_not_on_line_numbers(template):
    original = fingerprint_source(template.replace("VALUE", "1"))
    assert fingerprint_source("\n\n" + template.replace("VALUE", "1")) == original
    assert fingerprint_source(template.replace("VALUE", "0")) != original


def test_fingerprint_class_is_the_same_in_another_process():
    script = """from core import load_plugin
from core.agents.registry import LEARNERS
from core.jit.fingerprint import fingerprint_class
load_plugin("docs/examples/softmax_q.py")
class Component(LEARNERS["softmax-q"]):
    names = {"a", "b", "c", "d"}
print(fingerprint_class(Component))"""
    digests = {
        subprocess.check_output(
            [sys.executable, "-c", script], cwd=ROOT, env=os.environ | {"PYTHONHASHSEED": hash_seed}, timeout=60
        )
        for hash_seed in "12"
    }
    assert len(digests) == 1
