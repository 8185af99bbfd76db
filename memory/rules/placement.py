"""Says whether a step of an action is within the files that a rule applies to."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from uuid import UUID

from memory.rules import exceptions
from memory.rules.actions import Step
from memory.text import files
from memory.text.files import Base, File, Form, Place

_CHANGES_FOLDER = re.compile(r"Run \(?(?:cd|pushd) [\"']?([^\s\"']+)")
_IN_A_PLACE = re.compile(r"(?i)(?:^| )(?:in|inside|within|under|from) (?:the file )?(\S+),?")
_SAYS_WHERE = re.compile(r"(?i)\b(?:in|inside|outside|within|under|from)\b|/")

Files = tuple[File, ...]


def without_places(steps: Sequence[Step]) -> list[Step]:
    """Each sentence that says "in FILE", without that. A file's name hides what is done there."""
    shorter = ((step, _IN_A_PLACE.sub(_unless_file, step.text)) for step in steps if step.is_prose)
    return [
        replace(step, text=text.strip(), whole=step.text)
        for step, text in shorter
        if text != step.text and text.strip()
    ]


def is_placed_by_paths_alone(rule: str) -> bool:
    return not (_SAYS_WHERE.search(rule) or exceptions.split_rule(rule).exceptions)


def _unless_file(found: re.Match[str]) -> str:
    return "" if files.named_in(found[1]) else found[0]


class Placement:
    def __init__(
        self,
        steps: Sequence[Step],
        given: Sequence[File] | None,
        base: Base,
        paths: Mapping[UUID, Sequence[str]],
        by_paths_alone: Collection[UUID] = (),
    ) -> None:
        """`given` is what the caller says is touched. `paths` has the rules that have any.

        Only the rules in `by_paths_alone` are compared with the steps of `without_places`.
        """
        self._by_paths_alone = by_paths_alone
        self._paths = paths
        self._given = None if given is None else tuple(given)
        self._named = _named_by_step(steps, base) if paths else {}
        self._all_named = tuple({file: None for some in self._named.values() for file in some})
        self._places: dict[tuple, Place] = {}

    def of(self, rule_id: UUID, step: Step) -> Place:
        if step.whole and rule_id not in self._by_paths_alone:
            return Place.OUTSIDE
        if not (paths := self._paths.get(rule_id)):
            return Place.INSIDE
        key = (tuple(paths), self._named[step], step.is_prose)
        if key not in self._places:
            self._places[key] = self._place(*key)
        return self._places[key]

    def _place(self, paths: Sequence[str], named: Files, is_prose: bool) -> Place:
        if self._given is not None:
            # A patch may touch several files, and each of its steps touches only one.
            own = [file for file in self._given if any(_is_same(file, one) for one in named)]
            return files.place_of(own or self._given, paths) or Place.OUTSIDE
        if (place := files.place_of(named, paths)) is not None:
            return place
        # A plan's step that names no file is taken to be about the files that its others name.
        others = {files.place_of([file], paths) for file in self._all_named if is_prose}
        return Place.INSIDE if others - {None} == {Place.INSIDE} else Place.UNKNOWN


def _named_by_step(steps: Sequence[Step], base: Base) -> dict[Step, Files]:
    named: dict[Step, Files] = {}
    for step in steps:
        if not step.is_prose and (target := _CHANGES_FOLDER.match(step.text)):
            base = base.entered(target[1])
        found = [files.file_at(path, base) for path in step.files]
        found = found or files.named_in(step.as_given, base)
        if base.folder and all(file.form is not Form.RELATIVE for file in found):
            found.append(files.file_at("./", base))
        named[step] = tuple(found)
    return named


def _is_same(first: File, second: File) -> bool:
    return f"/{first.path}".endswith(f"/{second.path}") or second.path.endswith(f"/{first.path}")
