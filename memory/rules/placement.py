"""Says whether a step of an action is within the files that a rule applies to."""

import re
from collections.abc import Mapping, Sequence
from uuid import UUID

from memory.rules.actions import Step
from memory.text import files
from memory.text.files import Base, File, Form, Place

_CHANGES_FOLDER = re.compile(r"Run \(?(?:cd|pushd) [\"']?([^\s\"']+)")

Files = tuple[File, ...]


class Placement:
    def __init__(
        self,
        steps: Sequence[Step],
        given: Sequence[File] | None,
        base: Base,
        paths: Mapping[UUID, Sequence[str]],
    ) -> None:
        """`given` is what the caller says is touched. `paths` has the rules that have any."""
        self._paths = paths
        self._given = None if given is None else tuple(given)
        self._named = _named_by_step(steps, base) if paths else {}
        self._all_named = tuple({file: None for some in self._named.values() for file in some})
        self._places: dict[tuple, Place] = {}

    def of(self, rule_id: UUID, step: Step) -> Place:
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
        found = found or files.named_in(step.text, base)
        if base.folder and all(file.form is not Form.RELATIVE for file in found):
            found.append(files.file_at("./", base))
        named[step] = tuple(found)
    return named


def _is_same(first: File, second: File) -> bool:
    return f"/{first.path}".endswith(f"/{second.path}") or second.path.endswith(f"/{first.path}")
