"""An app that handles each input event completely before it starts the next.

Textual would dispatch a burst of keys to the current screen before the screen that the first key opens is mounted.
"""

import asyncio
from weakref import WeakSet

from textual import events

from tui_trainer.terminal.textual_private.app import LinkedApp

ARROW_KEYS = ("up", "down", "left", "right")
_WHEEL_START_INTERVAL = 0.02
"""In seconds. Two equal arrow events closer than this come from the wheel, since no key repeats so fast."""
_WHEEL_CONTINUE_INTERVAL = 0.25
"""In seconds. An equal arrow event this soon after a wheel event also comes from the wheel."""
_REQUIRED_IDLE_ITERATIONS = 4
_MAX_WAIT_ITERATIONS = 400


class WheelDetector:
    """Distinguishes the mouse wheel from the arrow keys, which some terminals send for it, by the event interval."""

    def __init__(self) -> None:
        self._latest_event: events.Key | None = None
        self._wheel_events: WeakSet[events.Key] = WeakSet()

    def record_key(self, event: events.Key) -> None:
        """Record `event`. Call this for every key as it arrives."""
        previous_event = self._latest_event
        self._latest_event = event
        if previous_event and previous_event.key == event.key and event.key in ARROW_KEYS:
            max_interval = _WHEEL_CONTINUE_INTERVAL if previous_event in self._wheel_events else _WHEEL_START_INTERVAL
            if event.time - previous_event.time < max_interval:
                self._wheel_events.update((previous_event, event))

    async def is_wheel_event(self, event: events.Key) -> bool:
        """Return whether the wheel sent `event`. That depends on the next event, so this may briefly wait for one."""
        if event is self._latest_event and event not in self._wheel_events:
            await asyncio.sleep(_WHEEL_START_INTERVAL)
        return event in self._wheel_events


class OrderedInputApp(LinkedApp, inherit_bindings=False):
    """Queues key, mouse, paste and resize events. A subclass must start `run_input_loop`, which handles them."""

    def __init__(self) -> None:
        super().__init__()
        self.wheel_detector = WheelDetector()
        self.is_handling_input = False
        self._input_queue: asyncio.Queue[events.Event] = asyncio.Queue()

    @property
    def has_pending_input(self) -> bool:
        """Whether an input event is queued or being handled."""
        return self.is_handling_input or not self._input_queue.empty()

    async def handle_input(self, event: events.Event) -> None:
        """Pass `event` to Textual's dispatcher."""
        await super().on_event(event)

    def finish_input(self) -> None:
        """A hook that is called once all the messages that an input event caused have been handled."""

    async def on_event(self, event: events.Event) -> None:
        """Queue `event` if it is input or a resize; otherwise dispatch it immediately."""
        is_input = isinstance(event, events.InputEvent | events.Paste) and not event.is_forwarded
        if is_input and isinstance(event, events.Key):
            self.wheel_detector.record_key(event)
        # The initial resize is not queued, because the first screen needs the size.
        if is_input or (isinstance(event, events.Resize) and len(self.screen_stack) > 1):
            self._input_queue.put_nowait(event)
        else:
            await super().on_event(event)

    async def run_input_loop(self) -> None:
        """Handle the queued events in order, until cancelled."""
        while True:
            event = await self._input_queue.get()
            self.is_handling_input = True
            await self.handle_input(event)
            await self._wait_until_queues_empty()
            self.flush_layout()
            self.is_handling_input = False
            self.finish_input()

    async def _wait_until_queues_empty(self) -> None:
        """Yield to the event loop until no widget has had a queued message for several consecutive iterations."""
        idle_count = 0
        for _ in range(_MAX_WAIT_ITERATIONS):
            await asyncio.sleep(0)
            nodes = [self, *self.screen_stack[-2:], *self.screen.walk_children()] if self.screen_stack else []
            idle_count = 0 if any(node.message_queue_size for node in nodes) else idle_count + 1
            if idle_count == _REQUIRED_IDLE_ITERATIONS:
                return
