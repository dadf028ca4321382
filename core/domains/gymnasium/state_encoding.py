"""Assigns a game state to each snapshot of an environment. Bisimilar snapshots share a state."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from gymnasium.spaces import Discrete

from core.domains.custom import StateTuple
from core.domains.gymnasium.branching import sum_probabilities
from core.domains.gymnasium.exploration import Exploration
from core.domains.gymnasium.stepper import EnvSnapshot

type _Edge = tuple[int | None, Hashable, float]
"""The target node, or None if the episode ends; a label that holds everything else observable; and the probability."""


def encode_states(exploration: Exploration) -> dict[EnvSnapshot, StateTuple]:
    """Return the state of each snapshot of `exploration`.

    A state is the observation's index. If hidden attributes affect the dynamics, a second element indexes the classes
    of snapshots that share the observation.
    """
    classes = _classify_snapshots(exploration)
    # A snapshot that ends an episode joins the first non-terminal class that has the same visible state.
    first_classes = {snapshot.visible_state: class_id for snapshot, class_id in reversed(classes.items())}
    for result in exploration.iterate_results():
        if result.is_done:
            classes.setdefault(result.snapshot, first_classes.get(result.snapshot.visible_state, result.snapshot))
    space = exploration.stepper.env.observation_space
    observations = dict.fromkeys(snapshot.observation for snapshot in classes)
    if isinstance(space, Discrete) and all(isinstance(value, int) and value >= space.start for value in observations):
        observation_indices = {observation: int(observation - space.start) for observation in observations}
    else:
        observation_indices = {observation: index for index, observation in enumerate(observations)}
    class_counts: Counter[Hashable] = Counter()
    states: dict[Hashable, StateTuple] = {}
    for snapshot, class_id in classes.items():
        if class_id not in states:
            states[class_id] = observation_indices[snapshot.observation], class_counts[snapshot.observation]
            class_counts[snapshot.observation] += 1
    state_size = 1 if max(class_counts.values()) == 1 else 2
    return {snapshot: states[class_id][:state_size] for snapshot, class_id in classes.items()}


def _classify_snapshots(exploration: Exploration) -> dict[EnvSnapshot, Hashable]:
    """Return each non-terminal snapshot's bisimulation class. Samples cannot prove equivalence, so they merge none."""
    nodes = {snapshot: node for node, snapshot in enumerate(exploration.transitions)}
    if not exploration.stepper.is_exact:
        return dict(nodes.items())
    edges: list[list[_Edge]] = [
        [
            (None, (action, result), probability)
            if result.is_done
            else (nodes[result.snapshot], (action, result.reward), probability)
            for action, distribution in enumerate(distributions)
            for result, probability in distribution.items()
        ]
        for distributions in exploration.transitions.values()
    ]
    node_blocks = _refine_partition([snapshot.visible_state for snapshot in nodes], edges)
    return dict(zip(nodes, node_blocks, strict=True))


def _refine_partition(labels: Sequence[Hashable], edges: Sequence[Sequence[_Edge]]) -> list[int]:
    """Return each node's block in the coarsest bisimulation that separates nodes with different `labels`.

    A block that splits keeps its index for its largest part, so only the predecessors of the other parts are revisited.
    """
    blocks = _group_nodes(range(len(labels)), labels)
    node_blocks = [0] * len(labels)
    node_signatures = [0] * len(labels)
    predecessors: list[list[int]] = [[] for _ in labels]
    for node, node_edges in enumerate(edges):
        for target, _, _ in node_edges:
            if target is not None:
                predecessors[target].append(node)
    signature_ids: dict[Hashable, int] = {}
    processed_count = 0
    while processed_count < len(blocks):
        new_blocks = {node: block for block in range(processed_count, len(blocks)) for node in blocks[block]}
        if processed_count:
            stale_nodes = {predecessor for node in new_blocks for predecessor in predecessors[node]}
        else:
            stale_nodes = set(new_blocks)
        processed_count = len(blocks)
        for node, block in new_blocks.items():
            node_blocks[node] = block
        for node in stale_nodes:
            signature = _compute_node_signature(edges[node], node_blocks)
            node_signatures[node] = signature_ids.setdefault(signature, len(signature_ids))
        for block in {node_blocks[node] for node in stale_nodes}:
            blocks[block], *smaller_parts = sorted(_group_nodes(blocks[block], node_signatures), key=len, reverse=True)
            blocks += smaller_parts
    return node_blocks


def _compute_node_signature(edges: Sequence[_Edge], node_blocks: list[int]) -> Hashable:
    """Return the distribution of `edges` over (target block, label), in a hashable form."""
    totals = sum_probabilities(
        (probability, (None if target is None else node_blocks[target], label)) for target, label, probability in edges
    )
    return frozenset((key, round(probability, 12)) for key, probability in totals.items())


def _group_nodes(nodes: Iterable[int], keys: Sequence[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for node in nodes:
        groups[keys[node]].append(node)
    return list(groups.values())
