"""A study spelt out as the runs that it asks for. All that can be refused is refused here, before any starts."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from edgewise.errors import InputError, located, require_known
from edgewise.studies.code import code_of, trying_modules
from edgewise.studies.fingerprints import fingerprint, own_code
from edgewise.studies.kinds.base import Generated, Kind, Source, among, kind_named
from edgewise.studies.sources import sources_of
from edgewise.studies.study import Entrant, Settings, Study


class Packed(NamedTuple):
    """Something for a worker, with the digest of all that it stands for."""

    digest: str
    data: bytes


class Job(NamedTuple):
    method: str
    input: str
    settings: Settings
    """The swept ones."""
    seed: int
    subject: Packed
    call: Packed

    @property
    def key(self) -> str:
        """Two jobs with one key give the same metrics."""
        return f"{self.subject.digest}-{self.call.digest}-{self.seed}"


class Expansion:
    def __init__(self, study: Study, output: Path | None) -> None:
        self.study, self.kind = study, kind_named(study.kind, study.folder)
        self.modules: dict[str, bytes] = {}
        """The user's own source files."""
        self._subjects: dict[str, Packed] = {}
        with located(study.path), trying_modules(study.folder, Path()):
            for metric in study.metrics or []:
                require_known("metric", metric, self.kind.metrics)
            self.jobs = list(self._jobs(sources_of(study, output)))

    def _jobs(self, sources: list[Source]) -> Iterator[Job]:
        study, kind = self.study, self.kind
        _refuse_unknown("settings", study.settings, kind)
        for swept in study.swept():
            _refuse_unknown("sweep", swept, kind)
            settings = study.settings | swept
            calls = [self._call(entrant, settings | entrant.settings) for entrant in study.methods]
            for source in sources:
                for entrant, call in zip(study.methods, calls, strict=True):
                    subject = self._subject(source, settings, entrant)
                    yield from (Job(entrant.name, source.name, swept, seed, subject, call) for seed in study.seeds)

    def _call(self, entrant: Entrant, settings: Settings) -> Packed:
        with located("methods" if entrant.method == entrant.name else f'the method "{entrant.name}"'):
            _refuse_unknown(None, entrant.settings, self.kind)
            arguments = self.kind.arguments(entrant.method, among(settings, self.kind.method_keys))
        code, data = code_of(entrant.method), cloudpickle.dumps((self.study.kind, arguments))
        self.modules |= code.loose
        named = arguments if isinstance(entrant.method, str) else data
        return Packed(fingerprint([self.study.kind, named, code, own_code()]), data)

    def _subject(self, source: Source, settings: Settings, entrant: Entrant) -> Packed:
        own: Settings = source.origin.settings if isinstance(source.origin, Generated) else {}
        for key in own:
            with located("inputs"):
                require_known("setting", key, self.kind.input_keys)
                if key in settings:
                    raise InputError(f"{key} is also under [settings] or [sweep]. Keep one.")
        settings = among(settings | own | entrant.settings, self.kind.input_keys)
        if (memo := repr((source.name, [_identity(pair) for pair in settings.items()]))) not in self._subjects:
            subject = self.kind.subject(source, settings)
            self._subjects[memo] = Packed(fingerprint(subject), cloudpickle.dumps(subject))
        return self._subjects[memo]


def _identity(pair: tuple[str, Any]) -> object:
    return pair if isinstance(pair[1], str | int | float) else (pair[0], id(pair[1]))


def _refuse_unknown(place: str | None, settings: Settings, kind: Kind) -> None:
    with located(place):
        for key in settings:
            require_known("setting", key, kind.method_keys + kind.input_keys)
