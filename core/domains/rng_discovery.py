"""Finds and controls the random number generators that a plug-in's code can use without receiving one."""

import random
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_SEED_STRIDE = 0x9E3779B9
_global_state_lock = threading.RLock()


class ExternalGenerators:
    """The global generators of `random` and numpy, and any generators among the values `attributes`."""

    def __init__(self, attributes: Iterable[Any] = ()) -> None:
        values = list(attributes)
        self._python_generators: list[Any] = [random]
        self._python_generators += (
            value for value in values if isinstance(value, random.Random) and not isinstance(value, random.SystemRandom)
        )
        self._legacy_generators: list[Any] = [np.random]
        self._legacy_generators += (value for value in values if isinstance(value, np.random.RandomState))
        self._bit_generators = [value.bit_generator for value in values if isinstance(value, np.random.Generator)]
        self._entropy_source = random.Random(0)
        self._entropy_draw_count = 0

    def get_state(self) -> object:
        """Return a value that is equal before and after any code that draws from none of the generators."""
        legacy_states = [generator.get_state() for generator in self._legacy_generators]
        return (
            [generator.getstate() for generator in self._python_generators],
            [(state[1].tobytes(), *state[2:]) for state in legacy_states],
            [repr(generator.state) for generator in self._bit_generators],
            self._entropy_draw_count,
        )

    def set_seed(self, seed: int) -> None:
        """Derive a seed for each generator but a numpy `Generator` from `seed`. Call it within `isolate_state`."""
        generators = self._entropy_source, *self._python_generators, *self._legacy_generators
        for index, generator in enumerate(generators):
            generator.seed((seed + _SEED_STRIDE * index) % 2**32)

    @contextmanager
    def isolate_state(self, seed: int | None = None) -> Iterator[None]:
        """Apply `seed` unless it is None, and restore the global generators on exit.

        Within the block, `set_seed` also determines every numpy generator that is created without a seed.
        """
        bit_generator_module: Any = np.random.bit_generator
        with _global_state_lock:
            python_state, legacy_state = random.getstate(), np.random.get_state()
            original_randbits = bit_generator_module.randbits
            bit_generator_module.randbits = self._draw_entropy  # `SeedSequence(None)` calls it.
            try:
                if seed is not None:
                    self.set_seed(seed)
                yield
            finally:
                bit_generator_module.randbits = original_randbits
                random.setstate(python_state)
                np.random.set_state(legacy_state)

    def _draw_entropy(self, bit_count: int) -> int:
        self._entropy_draw_count += 1
        return self._entropy_source.getrandbits(bit_count)
