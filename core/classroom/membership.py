"""Matches a roster's entries to a class's existing members, so that each person keeps their own directory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from itertools import chain, count

from core.classroom.consent import read_consents
from core.classroom.manifest import ClassManifest, Member, generate_member_code
from core.classroom.roster import RosterEntry, find_conflicts, normalize_name
from core.storage.directory import encode_file_stem
from core.utils.errors import TrainerError


def update_members(manifest: ClassManifest, entries: Sequence[RosterEntry]) -> list[Member]:
    """Return the members of `manifest`, updated from the roster's `entries`, followed by any new members.

    A member who is not among `entries` loses their keys, and keeps their directory, code and condition.
    """
    members = {member.name: member._replace(keys=[]) for member in manifest.members}
    matches = _match_entries(manifest.members, entries)
    namesakes = defaultdict(list)
    for entry in entries:
        namesakes[entry.name.casefold()].append(entry)
    used_names = {name.casefold() for name in members}
    used_codes = {member.code for member in manifest.members}
    for index, entry in enumerate(entries):
        if (member := matches.get(index)) is None:
            name = _choose_name(entry, namesakes[entry.name.casefold()], used_names)
            member = Member(name, generate_member_code(used_codes), "", [])
            used_names.add(name.casefold())
            used_codes.add(member.code)
        members[member.name] = member._replace(
            keys=entry.keys,
            roster_name="" if entry.name == member.name else entry.name,
            identity={**member.identity, **entry.identity},
        )
    _reject_key_transfers(manifest, list(members.values()))
    return list(members.values())


def _match_entries(members: Sequence[Member], entries: Sequence[RosterEntry]) -> dict[int, Member]:
    """Return the matched member by index in `entries`. Stronger evidence is used first, if it is one-to-one."""
    members_by_name = defaultdict(list)
    for member in members:
        members_by_name[normalize_name(member.roster_name or member.name)].append(member)
    key_owners = {key: member for member in members for key in member.keys}
    name_counts = Counter(normalize_name(entry.name) for entry in entries)

    def find_by_identity(entry: RosterEntry) -> list[Member]:
        return [member for member in members_by_name[normalize_name(entry.name)] if _shares_identity(entry, member)]

    def find_by_key(entry: RosterEntry) -> list[Member]:
        owners = {key_owners[key].name: key_owners[key] for key in entry.keys if key in key_owners}.values()
        return [member for member in owners if _extends_name(entry, member)]

    def find_by_name(entry: RosterEntry) -> list[Member]:
        namesakes = members_by_name[name := normalize_name(entry.name)]
        if name_counts[name] > 1 or len(namesakes) > 1:
            return []
        return [member for member in namesakes if not (member.identity and entry.identity)]

    matches: dict[int, Member] = {}
    finders: list[Callable[[RosterEntry], list[Member]]] = [find_by_identity, find_by_key, find_by_name]
    for find_members in finders:
        matched_names = {member.name for member in matches.values()}
        candidates = {
            index: [member for member in find_members(entry) if member.name not in matched_names]
            for index, entry in enumerate(entries)
            if index not in matches
        }
        claim_counts = Counter(member.name for matched in candidates.values() for member in matched)
        for index, matched in candidates.items():
            if len(matched) == 1 and claim_counts[matched[0].name] == 1:
                matches[index] = matched[0]
    return matches


def _shares_identity(entry: RosterEntry, member: Member) -> bool:
    """Return whether they have a common identity value, under any heading (exports differ), and no conflicting one."""
    values = {value.casefold() for value in entry.identity.values()}
    has_common_value = any(value.casefold() in values for value in member.identity.values())
    return has_common_value and not find_conflicts(entry.identity, member.identity)


def _extends_name(entry: RosterEntry, member: Member) -> bool:
    """Return whether the names are equal, or one has every word of the other ("Ida Ash" and "Ida", or "Ash, Ida")."""
    names = entry.name, member.roster_name or member.name
    first, second = (set(map(normalize_name, name.split())) for name in names)
    return first <= second or second <= first or normalize_name(names[0]) == normalize_name(names[1])


def _choose_name(entry: RosterEntry, namesakes: Sequence[RosterEntry], used_names: Container[str]) -> str:
    """Return an unused member name for `entry`. Namesakes get a suffix: a unique identity value, or else a number."""

    def iter_unique_values() -> Iterator[str]:
        for heading, value in entry.identity.items():
            if all(other is entry or other.identity.get(heading) != value for other in namesakes):
                yield value

    names = chain(
        [entry.name] if len(namesakes) == 1 else [],
        (f"{entry.name} ({value})" for value in iter_unique_values() if value.isprintable()),
        (f"{entry.name[:50]} ({number})" for number in count(1 if len(namesakes) > 1 else 2)),
    )
    return next(name for name in names if encode_file_stem(name) and name.casefold() not in used_names)


def _reject_key_transfers(manifest: ClassManifest, members: Sequence[Member]) -> None:
    """Raise TrainerError if a key changes owner in `members`, and either owner already has saves or consent.

    The key would open another person's data, or lose access to its own.
    """
    previous_owners = {key: member for member in manifest.members for key in member.keys}
    existing_names = {member.name for member in manifest.members}
    for member in members:
        for previous in (previous_owners[key] for key in member.keys if key in previous_owners):
            if previous.name == member.name:
                continue
            for affected in previous, member:
                directory = manifest.get_member_directory(affected)
                if affected.name in existing_names and (manifest.has_saves(affected) or read_consents(directory)):
                    raise TrainerError(
                        f"{member.name} has the key of {previous.name}, and {directory} holds saves or consent; "
                        "list each key under the person who had it, with one person's rows alike but for the key, "
                        "or else move that directory out of the class"
                    )
