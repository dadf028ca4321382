"""Inspects the layers of a wrapped environment, and replaces the generators that they draw from."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
from gymnasium import ActionWrapper, Wrapper, spaces, wrappers

from core.domains.rng_discovery import ExternalGenerators

_PASSIVE_WRAPPERS = (wrappers.PassiveEnvChecker, wrappers.OrderEnforcing, wrappers.RecordEpisodeStatistics)


def list_layers(env: Any) -> list[Any]:
    """Return the wrappers of `env`, outermost first, without the passive ones, and then the unwrapped environment."""
    return [layer for layer in _iterate_layers(env) if type(layer) not in _PASSIVE_WRAPPERS]


def _iterate_layers(env: Any) -> Iterator[Any]:
    yield env
    if isinstance(env, Wrapper):
        yield from _iterate_layers(env.env)


def find_time_limits(layers: list[Any]) -> dict[int, int]:
    """Return the step limit of each `TimeLimit` among `layers`, by its index."""
    return {
        index: int(layer._max_episode_steps)
        for index, layer in enumerate(layers)
        if isinstance(layer, wrappers.TimeLimit)
    }


def get_action_names(layers: list[Any]) -> tuple[str, ...]:
    """Return `metadata["action_names"]`, unless an ActionWrapper outside the layer that sets it changes the actions."""
    names_by_layer = [tuple(map(str, layer.metadata.get("action_names", ()))) for layer in layers]
    names, space = next(filter(None, names_by_layer), ()), layers[0].action_space
    # A wrapper inherits the metadata of the layer inside it, so the innermost layer with these names set them.
    owner_index = max(index for index, layer_names in enumerate(names_by_layer) if layer_names == names)
    is_direct = not any(isinstance(layer, ActionWrapper) for layer in layers[:owner_index])
    is_complete = isinstance(space, spaces.Discrete) and len(set(names)) == len(names) == space.n
    return names if is_direct and is_complete else ()


def render_text(layers: list[Any]) -> str:
    """Return the `ansi` rendering of the outermost layer that implements one. Empty if none does, or if it raises."""
    renderers = [
        layer
        for layer in layers
        if type(layer).render is not Wrapper.render and "ansi" in layer.metadata.get("render_modes", ())
    ]
    output: Any = None
    with suppress(Exception), ExitStack() as stack, warnings.catch_warnings(action="ignore"):
        for layer in renderers:
            previous_mode = layer.render_mode
            with suppress(AttributeError):  # Wrapper.render_mode is a read-only property unless it is overridden.
                layer.render_mode = "ansi"
                stack.callback(setattr, layer, "render_mode", previous_mode)
        output = renderers[0].render() if renderers else None
    text = output.getvalue() if hasattr(output, "getvalue") else output
    return text.strip("\n") if isinstance(text, str) else ""


def run_initial_checks(env: Any, action: Any) -> None:
    """Step `env` twice with `action` and reset it, since Gymnasium's checker inspects the first two steps."""
    with ExternalGenerators().isolate_state(seed=0), warnings.catch_warnings(action="ignore"):
        for _ in range(2):
            env.reset(seed=0)
            env.step(action)
        env.reset()


def inject_generator(generator: Any, layers: list[Any]) -> None:
    """Replace every numpy `Generator` of `layers`, and of their Discrete action spaces, with `generator`."""
    layers[-1].np_random = generator
    for layer in layers:
        attributes = vars(layer)
        attributes |= {name: generator for name, value in attributes.items() if isinstance(value, np.random.Generator)}
        if isinstance(layer.action_space, spaces.Discrete):
            layer.action_space._np_random = generator


def find_external_generators(layers: list[Any]) -> ExternalGenerators:
    """Return the generators that `layers` can draw from and that `inject_generator` cannot replace."""
    values = (value for layer in layers for value in vars(layer).values())
    return ExternalGenerators(value for value in values if not isinstance(value, np.random.Generator))
