"""Saying each change of a person's label or count, once."""

import json
from pathlib import Path

from skelgcn.console import log
from skelgcn.inference.answers import NO_PERSON, Reading
from skelgcn.outputs import atomic
from skelgcn.skeleton.poses import Identity


class Announcer:
    def __init__(self, events: str | None) -> None:
        """As JSON lines, to a file or to "-" for standard output. Without either, as messages."""
        self._events, self._has_begun = events, False
        self._said: dict[Identity, tuple[str, int] | None] = {0: None}

    def update(self, time: float, readings: list[Reading]) -> None:
        absent = {person: Reading(person, NO_PERSON, 0.0, []) for person in self._said}
        for person, reading in (absent | {reading.person: reading for reading in readings}).items():
            if self._said.get(person) != (reading.label, reading.repetitions):
                self._said[person] = (reading.label, reading.repetitions)
                self._say(time, reading)

    def _say(self, time: float, reading: Reading) -> None:
        if not self._events:
            count = f"  x{reading.repetitions}" if reading.repetitions else ""
            log.info("%7.1f s  person %s  %s%s", time, reading.person, reading.label, count)
            return
        event = {"time": round(time, 3), "person": reading.person, "label": reading.label}
        line = json.dumps(
            event | {"score": round(reading.score, 4), "repetitions": reading.repetitions, "box": reading.box}
        )
        if self._events == "-":
            print(line, flush=True)
        elif self._has_begun:
            with Path(self._events).open("a", encoding="utf-8") as file:
                print(line, file=file)
        else:  # The file can be followed as it grows, and an older one lasts until there is something to say.
            with atomic(Path(self._events)) as scratch:
                scratch.write_text(f"{line}\n", "utf-8")
            self._has_begun = True
