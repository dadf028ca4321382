"""Checks that a custom game's methods are pure: the same arguments always give the same result.

The solver, undo, review and saves all repeat calls, and an impure game would give them transitions that never occurred.
"""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, NoReturn

import numpy as np

from core.domains.rng_discovery import ExternalGenerators
from core.utils.errors import TrainerError

type _Call = tuple[str, Callable[..., Any], tuple[Hashable, ...]]
"""A method's name, the method, and its arguments."""
_MAX_RECORDED_CALLS = 20_000
_RECHECK_INTERVAL = 8


class PurityChecker:
    """Records the results of calls into the game `game_name`, and raises TrainerError if a repeated call differs."""

    def __init__(self, game_name: str) -> None:
        self._game_name = game_name
        self._call_count = 0
        self._results: dict[_Call, Hashable] = {}
        self._calls: list[_Call] = []

    def call_method[ResultT](self, name: str, method: Callable[..., ResultT], *arguments: Hashable) -> ResultT:
        """Return `method(*arguments)`, after comparing it with any recorded result. Errors call the method `name`.

        It periodically repeats an earlier call too, since enumerating a game may make each call only once.
        """
        result: ResultT = self._call_and_compare((name, method, arguments))
        self._call_count += 1
        if self._call_count % _RECHECK_INTERVAL == 0:
            self._call_and_compare(self._calls[self._call_count // _RECHECK_INTERVAL % len(self._calls)])
        return result

    def repeat_recorded_calls(self, attributes: Iterable[Any], repeat_count: int) -> None:
        """Repeat all recorded calls in reverse order, and then each method's first call `repeat_count` times.

        It also raises if a method draws from a global generator, or from one among the game's `attributes`.
        """
        generators, reversed_calls = ExternalGenerators(attributes), self._calls[::-1]
        for name in dict.fromkeys(call[0] for call in self._calls):
            method_calls = [call for call in reversed_calls if call[0] == name]
            generator_states = []
            with generators.isolate_state():
                for _ in range(2):  # A method that seeds a generator from its arguments leaves the same state twice.
                    for call in method_calls:
                        self._call_and_compare(call)
                    generator_states.append(generators.get_state())
            if generator_states[0] != generator_states[1]:
                self._raise_error(f"{name} draws random numbers of its own")
            for _ in range(repeat_count):
                self._call_and_compare(method_calls[-1])

    def _call_and_compare(self, call: _Call) -> Any:
        name, method, arguments = call
        result = method(*arguments)
        if hasattr(result, "__next__"):
            result = list(result)
        frozen_result = _freeze_result(result)
        if call not in self._results and len(self._calls) < _MAX_RECORDED_CALLS:
            self._results[call] = frozen_result
            self._calls.append(call)
        if self._results.get(call, frozen_result) != frozen_result:
            self._raise_error(
                f"{name}({', '.join(map(str, arguments))}) returned two different results,"
                " so it keeps state or draws random numbers of its own"
            )
        return result

    def _raise_error(self, cause: str) -> NoReturn:
        raise TrainerError(
            f"{self._game_name}: {cause}; put all that changes in the state, and list each chance among the outcomes"
        )


def _freeze_result(value: Any) -> Any:
    """Return an immutable deep copy of `value`, with None for NaN so that it equals itself."""
    if isinstance(value, tuple | list | range | np.ndarray):
        return tuple([item if type(item) is int else _freeze_result(item) for item in value])
    if isinstance(value, set):
        return frozenset(value)
    return value if value == value else None
