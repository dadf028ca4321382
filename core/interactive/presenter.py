"""Builds the immutable views of a live session. Building a view never learns, steps or solves."""

from core.grid.geometry import Cell
from core.interactive import view_builders
from core.interactive.controller import SessionController
from core.interactive.explanations import choose_example_rule, explain_action, list_feature_preferences
from core.interactive.twin import Twin
from core.interactive.views import CellView, EntrantView, ReportCard, SessionView, find_open_hypothesis
from core.jit.situation import ORACLE_ID, PERSON_ID
from core.storage.autosave import Autosave
from core.teachers.base import Teaching
from core.teachers.learned import get_teacher_return


class Presenter:
    """The read-only side of a live session."""

    def __init__(self, controller: SessionController, twin: Twin, autosave: Autosave) -> None:
        self._controller, self._twin, self._autosave = controller, twin, autosave
        self._session, self._worker = controller.session, controller.background.worker
        self.action_names, self.teacher_names = self._session.game.actions, self._session.teacher_names
        self.agent_traits = view_builders.get_agent_traits(self._session)

    @property
    def teaching(self) -> Teaching:
        """The session's current teacher and its parameters."""
        return self._session.teaching

    def build_view(self) -> SessionView:
        """Return all that the teaching screen shows."""
        controller, session, pacer = self._controller, self._session, self._controller.pacer
        hypotheses = tuple(session.guesses())
        policies = view_builders.build_policy_view(session, pacer.transition)
        open_hypothesis = find_open_hypothesis(hypotheses)
        hypothesis_cells = open_hypothesis.cells if open_hypothesis else ()
        board = view_builders.build_board_view(session.game, pacer.transition, hypothesis_cells)
        is_capacity_exhausted = session.runner.is_memory_full and not self.agent_traits.uses_features
        is_persons_turn = controller.restrictions.prompts_beside_oracle or not session.teaching.is_simulated
        view = SessionView(
            name=self._autosave.handle.name,
            agent=session.agent.name,
            teaching=session.teaching,
            approximate_oracle_kind=self._worker.get_approximate_oracle_kind(session),
            pace=pacer.pace,
            speed=pacer.speed,
            turbo_steps_per_second=controller.turbo.steps_per_second,
            board=board.attach_probabilities(policies.options),
            policies=policies._replace(change=controller.person.last_change),
            explanation=explain_action(session, pacer.transition, policies.options),
            is_prompting=is_persons_turn and not pacer.is_running,
            existing_label=controller.existing_label,
            counters=session.counters(),
            consistencies=self._list_consistencies(),
            curve=view_builders.build_curve_view(session, self._worker.get_optimal_return(session)),
            hypotheses=hypotheses,
            feature_preferences=tuple(list_feature_preferences(session)),
            awaited_job=self._get_awaited_job(),
            exhausted_state_capacity=session.runner.max_rows if is_capacity_exhausted else 0,
            save_problem=self._autosave.error_message,
        )
        if controller.restrictions.shows_policies:
            return view
        board = view.board._replace(action_probabilities=(), hypothesis_cells=frozenset())
        return view._replace(board=board, explanation="", consistencies=(), hypotheses=(), feature_preferences=())

    def build_twin_comparison(self) -> tuple[EntrantView, EntrantView]:
        """Return the board and learning curve of the taught agent, and of its twin."""
        optimal_return = self._worker.get_optimal_return(self._session)
        taught = view_builders.build_entrant_view("yours", self._session, optimal_return)
        return taught, view_builders.build_entrant_view("untaught", self._twin.session, optimal_return)

    def build_report_card(self) -> ReportCard:
        """Return the agent's results beside its twin's and the optimum, as far as those are known."""
        session = self._session
        return ReportCard(
            agent=session.agent.name,
            game=session.game.name,
            counters=session.counters(),
            hypotheses=tuple(session.guesses()),
            taught=view_builders.summarize_performance(session),
            untaught=view_builders.summarize_performance(self._twin.session),
            optimum=self._worker.get_optimum(session),
            approximate_oracle_kind=self._worker.get_approximate_oracle_kind(session),
            teacher_return=get_teacher_return(session.game),
            entrants=self.build_twin_comparison(),
        )

    def build_cell_view(self, cell: Cell) -> CellView | None:
        """Return the agent's policies and values with the player moved to `cell`; None if play cannot go on there."""
        transition = self._controller.pacer.transition
        state = transition.state if transition.after is None or transition.ending else transition.after
        return view_builders.build_cell_view(self._session, state, cell)

    def get_example_rule(self) -> str:
        """Return a rule that the agent could learn on this board, or "" if it learns none."""
        return choose_example_rule(self._session.game) if self.agent_traits.infers_rules else ""

    def _list_consistencies(self) -> tuple[float, ...]:
        _, feedback_class = self._session.agent.component_classes
        teachers = (PERSON_ID, ORACLE_ID) if feedback_class.uses_features else (PERSON_ID,)
        return tuple(c_hat for teacher in teachers if (c_hat := self._session.consistency(teacher)) is not None)

    def _get_awaited_job(self) -> str:
        if self._controller.background.is_waiting_for_oracle:
            return "oracle"
        is_interpreted_turbo = self._controller.pacer.pace == "turbo" and not self._session.runner.is_compiled
        return "compiler" if is_interpreted_turbo and self._worker.is_compiling else ""
