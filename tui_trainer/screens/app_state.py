"""The state that all screens share: the saves directory, the open session and the background worker."""

import random
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from core.classroom.guest import Guest
from core.interactive.background_worker import BackgroundWorker
from core.interactive.controller import SessionController
from core.interactive.live_session import LiveSession
from core.interactive.pacer import DEFAULT_PACE
from core.interactive.race import Race
from core.interactive.restrictions import UNRESTRICTED
from core.missions.attempt import Attempt, find_mission, make_restrictions
from core.missions.initial_agent import make_mission_session
from core.missions.lamps import LampTrial
from core.missions.progress import ProgressStore
from core.missions.schema import Mission, list_campaign_titles, load_mission
from core.session.session import Session
from core.storage.autosave import Autosave
from core.storage.directory import Saves
from core.storage.format import SaveSummary
from core.storage.handle import SaveHandle
from core.teachers.base import Teaching
from core.utils.errors import TrainerError
from tui_trainer.terminal.key_repeat import KeyRepeatDetector
from tui_trainer.terminal.takeover import OwnerFile, open_or_take_over

UNDO_KEY = "u"
_MAX_KIOSK_SAVES = 50
_MAX_STUDY_SAVES = 500
"""Higher than a kiosk's limit, because a study's guest cannot delete saves."""
_MAX_OPPONENT_CANDIDATES = 50
_MAX_CONTINUE_CANDIDATES = 5


def generate_seed() -> int:
    """Return a random seed of at most nine digits."""
    return random.randrange(10**9)


@dataclass
class SessionOptions:
    """The arguments of the next new session, from the command line or the free-play menu."""

    game: str = "frogger"
    agent: str = "apprentice"
    teaching: Teaching = Teaching()  # noqa: RUF009 (frozen)
    pace: str = DEFAULT_PACE
    seed: int | None = None

    def choose_seed(self) -> int:
        """Return `seed`, or a new random seed if it is None."""
        return generate_seed() if self.seed is None else self.seed

    def create_session(self) -> Session:
        """Return an untrained session with these options."""
        return Session(self.game, self.agent, self.teaching, self.choose_seed())


class AppState:
    """Opens and closes the app's one live session, and enforces a kiosk's or study's limits.

    Args:
        saves: The directory that sessions are saved in.
        options: The arguments of new sessions; the defaults if None.
        is_kiosk: Whether the user is a guest on a shared host. It must be true if `guest` is given.
        guest: The class member who is logged in, if any.
    """

    def __init__(
        self, saves: Saves, options: SessionOptions | None = None, is_kiosk: bool = False, guest: Guest | None = None
    ) -> None:
        self.saves = saves
        self.options = options or SessionOptions()
        self.is_kiosk = is_kiosk
        self.guest = guest
        self.condition = guest.condition if guest else None
        self.hides_panels = bool(self.condition and self.condition.hides_panels)
        self.progress = ProgressStore(saves.directory)
        self.live_session: LiveSession | None = None
        self.attempt: Attempt | None = None
        """The mission attempt of `live_session`; None in free play."""
        self.key_repeat_detector = KeyRepeatDetector(lambda press_count: None)
        self.owner_file: OwnerFile | None = None
        self.on_change: Callable[[], object] = lambda: None
        """Called from another thread when an autosave write or a background job has finished."""
        self.worker = BackgroundWorker(lambda: self.on_change(), is_shared_host=is_kiosk)

    def get_mission_titles(self) -> dict[str, str]:
        """Return the titles, by name, of the guest's missions or else of the campaign's."""
        if self.guest:
            return {name: mission.title for name, mission in self.guest.missions.items()}
        return list_campaign_titles()

    def get_mission(self, name: str) -> Mission:
        """Return the mission for `name`, a key of `get_mission_titles`."""
        return self.guest.missions[name] if self.guest else load_mission(name)

    def find_next_mission(self, name: str) -> str | None:
        """Return the name that follows `name` in `get_mission_titles`, or None if `name` is last or not listed."""
        return dict(pairwise(self.get_mission_titles())).get(name)

    def check_save_quota(self) -> None:
        """Raise `TrainerError` if a study's or kiosk's guest may not create another save."""
        if self.condition and len(self.saves.names()) >= _MAX_STUDY_SAVES:
            raise TrainerError(f"you have made {_MAX_STUDY_SAVES} attempts, the most allowed here")
        if self.is_kiosk and not self.condition and len(self.saves.names()) >= _MAX_KIOSK_SAVES:
            raise TrainerError(f"you have {_MAX_KIOSK_SAVES} saves, the most allowed here; delete one first")

    def choose_seed(self) -> int:
        """Return the seed in `options`, or a new random seed if there is none."""
        return self.options.choose_seed()

    def start_session(self, pace: str) -> LiveSession:
        """Open and return a new free-play session with `options`, at `pace`, in a new save."""
        self.check_save_quota()
        session = self.options.create_session()
        return self.attach_session(session, self.saves.create_numbered_handle(session.game.name), pace)

    def start_mission(self, mission: Mission) -> LiveSession:
        """Open and return a new attempt at `mission`, in a new save."""
        self.check_save_quota()
        session = make_mission_session(mission, self.choose_seed())
        self._record_condition(session)
        return self.attach_session(session, self._create_mission_handle(mission))

    def save_lamp_session(self, trial: LampTrial) -> None:
        """Write the session of `trial` to a new save, without opening it."""
        with self._create_mission_handle(trial.mission) as handle:
            self._record_condition(trial.session)
            handle.write(trial.session.snapshot())

    def _create_mission_handle(self, mission: Mission) -> SaveHandle:
        return self.saves.create_numbered_handle(Path(mission.name).stem)

    def _record_condition(self, session: Session) -> None:
        if self.condition:
            session.metadata = session.metadata | {"condition": self.condition.name}

    def create_race(self, game: str) -> Race:
        """Return a race on `game` against the latest readable save with the same board, or with no opponent."""
        solo_race = Race(game, self.choose_seed())
        for name in self.saves.names()[:_MAX_OPPONENT_CANDIDATES]:
            with suppress(TrainerError):
                if self.saves.read_summary(name).game == solo_race.game.name:
                    opponent = self.saves.load(name)
                    if opponent.game.is_same_board(solo_race.game):
                        return Race(opponent.game, solo_race.seed, opponent, name)
        return solo_race

    def find_latest_save(self) -> tuple[str, SaveSummary] | None:
        """Return the name and summary of the latest readable save, which the menus offer to continue."""
        for name in self.saves.names()[:_MAX_CONTINUE_CANDIDATES]:
            with suppress(TrainerError):
                return name, self.saves.read_summary(name)
        return None

    def describe_save_location(self, live_session: LiveSession) -> str:
        """Return the path of the save of `live_session`; in a kiosk only its name, to hide the server's paths."""
        return live_session.name if self.is_kiosk else str(live_session.path)

    def open_save(self, name: str) -> LiveSession:
        """Open and return the save `name`, taking it over from a disconnected app if necessary."""
        return self.attach_session(*open_or_take_over(self.saves, name))

    def attach_session(self, session: Session, handle: SaveHandle, pace: str | None = None) -> LiveSession:
        """Close the open session, then open and return `session` at `pace`, autosaved to `handle`.

        Raises:
            TrainerError: The open session cannot be saved, or `session` is not allowed. `handle` is then closed.
        """
        try:
            self.close_session()
            live_session = self._open_live_session(session, Autosave(session, handle), pace)
        except TrainerError:
            handle.close()
            raise
        self.owner_file = OwnerFile(handle.path)
        return live_session

    def restore_checkpoint(self, checkpoint_id: int) -> None:
        """Replace the open session with one restored from `checkpoint_id`, in the same save."""
        assert self.live_session
        self._open_live_session(self.live_session.copy_session(checkpoint_id), self.live_session.autosave)
        self.live_session.autosave.mark_dirty(is_press=True)

    def _open_live_session(self, session: Session, autosave: Autosave, pace: str | None = None) -> LiveSession:
        mission = find_mission(session)
        restrictions = make_restrictions(mission) if mission else UNRESTRICTED
        if self.condition:
            if mission is None or session.metadata.get("condition") != self.condition.name:
                raise TrainerError("that one cannot go on; choose a mission")
            restrictions = self.condition.add_restrictions(restrictions)
        controller = SessionController(session, pace, restrictions, self.worker)
        self.key_repeat_detector = KeyRepeatDetector(controller.person.merge_presses)
        controller.on_press = self.key_repeat_detector.record_press
        self.attempt = Attempt(mission, controller) if mission else None
        create_twin_session = partial(make_mission_session, mission, session.seed) if mission else None
        self.live_session = LiveSession(controller, autosave, create_twin_session)
        return self.live_session

    def record_key(self, key: str, arrival_time: float, round_trip: float) -> None:
        """Pass the timing of `key` to the open session.

        The frame that the user saw when pressing it was sent `round_trip` seconds before `arrival_time`.
        """
        if self.live_session:
            self.live_session.controller.pacer.set_input_time(arrival_time - round_trip)
            # The undo action merges a held key's presses itself. If they were merged here, their steps would count
            # towards the limit above which undo asks for confirmation.
            if key.lower() != UNDO_KEY:
                self.key_repeat_detector.record_key(key, arrival_time, round_trip)

    def close_session(self) -> None:
        """Save and close the open session, if any. If the save fails, raise `TrainerError` and leave it open."""
        if self.live_session:
            self.live_session.autosave.flush()
            self.live_session.autosave.close()
        self.live_session = self.attempt = None
        self.release_owner_file()

    def release_owner_file(self) -> None:
        """Remove the owner file. Release the save's lock first: a waiting process opens the save immediately."""
        if self.owner_file:
            self.owner_file.close()
        self.owner_file = None

    def poll_autosave(self) -> float | None:
        """Start an autosave write if one is due. Return the seconds until the next poll, or None if none is needed."""
        return self.live_session.autosave.start_due_write(self.on_change) if self.live_session else None
