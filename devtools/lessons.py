"""Teaching protocols for a simulated rule teacher, and the compliance rate of the result.

Each protocol takes a `teacher` from `rule_teachers`, a `press_budget`, a `seed` and an `agent` specification. It
returns the taught `Session` once the budget is spent or `MAX_EPISODES` episodes have ended.
"""

import random

from core import WON, Person, Session, game_from_text

MAX_EPISODES = 40
# After this many vetoes the proposal is executed, so that one state cannot consume the whole budget.
_MAX_VETOES = 5


class _Lesson:
    """The session, the remaining budget and the random stream of one run of a protocol."""

    def __init__(self, teacher, press_budget, seed, agent, error_rate):
        self.session = Session(game_from_text(teacher.board), agent, seed=seed)
        self.person = Person(self.session)
        self._teacher = teacher
        self._remaining_press_count = press_budget
        self._error_rate = error_rate
        self._rng = random.Random(seed)
        self._episode_count = 0

    @property
    def is_active(self):
        return self._remaining_press_count > 0 and self._episode_count < MAX_EPISODES

    def sample_bernoulli(self, probability):
        return self._rng.random() < probability

    def is_approved(self, transition):
        return transition.action in self._teacher.get_approved_actions(transition.state)

    def submit_label(self, is_positive):
        """Submit `is_positive`, inverted with probability `error_rate`. Return the label that the agent received."""
        label = not is_positive if self.sample_bernoulli(self._error_rate) else is_positive
        self.person.judge(label)
        self._remaining_press_count -= 1
        return label

    def take_step(self):
        transition = self.session.step()
        self._episode_count += bool(transition.ending)
        return transition


def teach_by_veto(teacher, press_budget, seed, agent="apprentice"):
    """Label proposals: veto each unapproved one, and label positive its replacement and 10% of the others."""
    lesson = _Lesson(teacher, press_budget, seed, agent, error_rate=0.05)
    while lesson.is_active:
        transition = lesson.session.propose()
        for veto_count in range(_MAX_VETOES):
            is_approved = lesson.is_approved(transition)
            should_label = not is_approved or veto_count > 0 or lesson.sample_bernoulli(0.1)
            if not (should_label and lesson.is_active) or lesson.submit_label(is_approved):
                break
            transition = lesson.session.propose(again=True)
        lesson.take_step()
    return lesson.session


def teach_on_request(teacher, press_budget, seed, agent="apprentice", has_objections=False):
    """Label a proposal only when the agent queries it. For `has_objections`, see `teach_with_objections`."""
    lesson = _Lesson(teacher, press_budget, seed, agent, error_rate=0.05)
    while lesson.is_active:
        transition = lesson.session.propose()
        while lesson.is_active and lesson.person.is_worth_asking():
            if lesson.submit_label(lesson.is_approved(transition)):
                break
            transition = lesson.session.propose(again=True)
        was_queried = lesson.session.label_log.entries["step"][-1:].tolist() == [transition.step]
        is_approved = lesson.is_approved(lesson.take_step())
        if has_objections and not is_approved and not was_queried and lesson.is_active:
            lesson.submit_label(False)
    return lesson.session


def teach_with_objections(teacher, press_budget, seed, agent="apprentice"):
    """Answer queries, and label negative each unapproved, unqueried action once executed, as ask pace allows."""
    return teach_on_request(teacher, press_budget, seed, agent, has_objections=True)


def teach_with_noise(teacher, press_budget, seed, agent="apprentice"):
    """Label executed actions at twice the error rate, omitting 80% of the approved and 40% of the others."""
    lesson = _Lesson(teacher, press_budget, seed, agent, error_rate=0.1)
    while lesson.is_active:
        is_approved = lesson.is_approved(lesson.take_step())
        if not lesson.sample_bernoulli(0.8 if is_approved else 0.4):
            lesson.submit_label(is_approved)
    return lesson.session


def measure_compliance_rate(session, teacher, episodes=10):
    """Return the fraction of the next `episodes` untaught episodes of `session` won within the rules of `teacher`."""
    session.teach_with(teacher="none")
    if session.move is not None and not session.move.ending:
        _finish_episode(session.step)  # Excluded, because the teacher influenced it.
    return _measure_success_rate(session.step, teacher, episodes)


def measure_teacher_compliance_rate(teacher, seed, episodes):
    """Return the compliance rate over `episodes` episodes in which `teacher` selects every action."""
    session = Session(game_from_text(teacher.board), "q", seed=seed)  # The agent selects no action, so any suffices.
    person = Person(session)
    rng = random.Random(seed)

    def demonstrate_action():
        person.show(rng.choice(sorted(teacher.get_approved_actions(session.propose().state))))
        return session.move

    return _measure_success_rate(demonstrate_action, teacher, episodes)


def _finish_episode(take_step):
    transitions = [take_step()]
    while not transitions[-1].ending:
        transitions.append(take_step())
    return transitions


def _measure_success_rate(take_step, teacher, episode_count):
    episodes = (_finish_episode(take_step) for _ in range(episode_count))
    return sum(episode[-1].ending == WON and teacher.is_compliant(episode) for episode in episodes) / episode_count
