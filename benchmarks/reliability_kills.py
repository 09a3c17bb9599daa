"""Kill the daemon at random moments, and compare what comes back with what was sent."""

import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event, Timer
from typing import NamedTuple

import numpy as np

from benchmarks.reliability_common import Findings, objects_of
from fluidml.errors import FluidError
from tests.support.daemon import Daemon, OscClient

OLDEST_LOSS = "oldest unsynced edit that was lost, s"
_BULK_ROWS = (3000, 5000, 8000)
_MOST_ROWS = 500
_FIT = "/net/fit in out @maxiter"


class Picture(NamedTuple):
    """All that the edits can change."""

    points: tuple[tuple[int, float, float], ...] = ()
    labels: tuple[tuple[int, str], ...] = ()
    bulk_rows: int = 0
    batchsize: int = 50
    paused: bool = False
    extras: frozenset[str] = frozenset()


class Step(NamedTuple):
    picture: Picture
    answered_at: float | None


class KilledError(Exception):
    pass


def kill_repeatedly(
    folder: Path, kills: int, seed: int, *, lanes: int = 2, longest_life: float = 2.5, most_lost: float = 1.0
) -> Findings:
    """Starting takes most of the time, so several `lanes` work side by side, each on a folder of its own."""
    shares = [share for lane in range(lanes) if (share := len(range(lane, kills, lanes)))]
    victims = [Victim(folder / str(lane), f"{seed} {lane}", longest_life) for lane in range(len(shares))]
    with ThreadPoolExecutor(lanes) as pool:
        list(pool.map(Victim.live_through, victims, shares))
    total = Findings()
    for victim in victims:
        total.faults += victim.findings.faults
        for name, value in victim.findings.figures.items():
            total.figures[name] += value
    total.figures[OLDEST_LOSS] = oldest = max(victim.oldest_loss for victim in victims)
    if oldest > most_lost:
        total.faults.append(f"an edit was lost that had been answered {oldest:.2f} s before the kill")
    return total


class Victim:
    def __init__(self, folder: Path, seed: str, longest_life: float) -> None:
        self.findings = Findings()
        self.oldest_loss = 0.0
        self._root, self._state = folder / "root", folder / "state"
        self._random = random.Random(seed)
        self._longest_life = longest_life
        self._history = [Step(Picture(), None)]
        """From the last `sync` on. What comes back must be one of these."""
        self._killed_at = 0.0
        self._epochs = self._edits = self._kills_in_run = 0
        self._unbroken = b""

    def live_through(self, kills: int) -> None:
        self._write_files()
        for life in range(kills + 1):
            with Daemon(self._root, "--state", self._state) as daemon:
                client = daemon.client()
                if life == 0:
                    self._set_up(client)
                else:
                    self._check_edits(client)
                self._check_run(client, is_last=life == kills)
                self.findings.read_log(daemon)
                if life < kills:
                    self._edit_until_killed(daemon, client)

    def _write_files(self) -> None:
        self._root.mkdir(parents=True)
        generator = np.random.default_rng(0)
        inputs = generator.random((300, 8))
        tables = {"in": inputs, "out": np.sin(inputs[:, :3] * 5) / 2}
        tables |= {f"bulk{rows}": generator.random((rows, 16)) for rows in _BULK_ROWS}
        for name, table in tables.items():
            document = {"cols": table.shape[1], "data": dict(enumerate(table.tolist()))}
            (self._root / f"{name}.json").write_text(json.dumps(document))

    def _set_up(self, client: OscClient) -> None:
        for name in ("in", "out", "hits", "bulk"):
            client("/fluid/new dataset", name)
        client("/fluid/new labelset zones")
        client("/fluid/new mlpclassifier idle")
        client("/fluid/new mlpregressor net @hiddenlayers 32 32 @activation tanh @seed 7 @validation 0")
        client("/in/read in")
        client("/out/read out")
        # A run should outlast a few lives, on any machine.
        began = time.monotonic()
        client(_FIT, 300)
        self._epochs = round(300 * 1.2 * self._longest_life / (time.monotonic() - began))
        client("/net/clear")
        client(_FIT, self._epochs)
        self._unbroken = self._weights(client)
        self._start_run(client)

    def _weights(self, client: OscClient) -> bytes:
        return Path(client("/net/write net")[0]).read_bytes()

    def _start_run(self, client: OscClient) -> None:
        client("/net/clear")
        client("/in/read in")
        # Paused at first, so that sync does not wait for it. From here on, only the run has its inputs.
        client("/net/pause")
        client.request(_FIT, self._epochs)
        client("/in/clear")
        client("/fluid/sync")
        client("/net/resume")
        self._kills_in_run = 0

    def _check_run(self, client: OscClient, *, is_last: bool) -> None:
        client("/net/resume")
        if not is_last and client("/net/status")[0] != "idle":
            return
        if self._weights(client) != self._unbroken:
            self.findings.faults.append(f"a run killed {self._kills_in_run} times ended with other weights")
        elif self._kills_in_run:
            self.findings.figures["killed runs that ended bit-identical"] += 1
        if not is_last:
            self._start_run(client)

    def _look(self, client: OscClient) -> Picture:
        def listing(address: str, width: int) -> tuple:
            rows: list[tuple] = []
            while values := client(address, len(rows))[2:]:
                rows += [tuple(values[start : start + width]) for start in range(0, len(values), width)]
            return tuple(rows)

        return Picture(
            listing("/hits/getpoints", 3),
            listing("/zones/getlabels", 2),
            client("/bulk/size")[0],
            client("/idle/batchsize")[0],
            client("/idle/status")[0] == "paused",
            frozenset(name for name in objects_of(client) if name.startswith("extra")),
        )

    def _check_edits(self, client: OscClient) -> None:
        found = self._look(client)
        matching = [number for number, step in enumerate(self._history) if step.picture == found]
        if not matching:
            self.findings.faults.append(
                f"what came back ({len(found.points)} points, {len(found.labels)} labels) is no state that the "
                f"daemon was in after the last sync ({len(self._history[0].picture.points)} points)"
            )
        elif lost := [step.answered_at for step in self._history[matching[-1] + 1 :] if step.answered_at]:
            self.oldest_loss = max(self.oldest_loss, self._killed_at - lost[0])
        written = self._root / "written.json"
        try:
            if written.exists():
                json.loads(written.read_bytes())
        except ValueError:
            self.findings.faults.append("a kill left half a file")

    def _edit_until_killed(self, daemon: Daemon, client: OscClient) -> None:
        if client("/hits/size")[0] > _MOST_ROWS:
            client("/hits/clear")
            client("/zones/clear")
        self._history = [Step(self._look(client), None)]
        # `sync` would wait for this sender's fit.
        editor = daemon.client()
        editor("/fluid/sync")
        editor.socket.settimeout(0.05)
        killed = Event()

        def kill() -> None:
            self._killed_at = time.monotonic()
            daemon.process.kill()
            daemon.process.wait()
            killed.set()

        def ask(*words: object) -> list:
            if killed.is_set():
                raise KilledError
            tag = editor.request(*words)
            while True:
                try:
                    return editor.result(tag)
                except (TimeoutError, ConnectionError):
                    if killed.is_set():
                        raise KilledError from None

        # Lives that never sync show how much is lost without it.
        sync_chance = self._random.choice([0, 0.02, 0.3])
        timer = Timer(self._longest_life * self._random.random() ** 2, kill)
        dice = random.Random(self._random.random())
        timer.start()
        try:
            while True:
                self._edit(ask, dice)
                if dice.random() < sync_chance:
                    ask("/fluid/sync")
                    self._history = self._history[-1:]
                    self.findings.figures["syncs answered"] += 1
                time.sleep(0.002)
        except KilledError:
            pass
        except FluidError as error:
            self.findings.faults.append(f"an edit was refused: {error}")
        finally:
            timer.join()
        self._kills_in_run += 1
        self.findings.figures["kills"] += 1
        self.findings.figures["kills in the middle of a save"] += (
            self._state / "state.sqlite-journal"
        ).exists()

    def _edit(self, ask, dice: random.Random) -> None:
        self._edits += 1
        now, number, roll = self._history[-1].picture, self._edits, dice.random()
        if roll < 0.02:
            # A pause leaves a checkpoint, wherever in an epoch the run is.
            ask("/net/pause")
            ask("/net/resume")
            return
        if roll < 0.03:
            ask("/bulk/write written")
            return
        if roll < 0.04:
            rows = dice.choice(_BULK_ROWS)
            words, then = f"/bulk/read bulk{rows}", now._replace(bulk_rows=rows)
        elif roll < 0.1:
            words, then = f"/idle/batchsize {number}", now._replace(batchsize=number)
        elif roll < 0.13:
            words, then = f"/idle/pause {int(not now.paused)}", now._replace(paused=not now.paused)
        elif roll < 0.2:
            name = f"extra{dice.randrange(4)}"
            words = f"/fluid/free {name}" if name in now.extras else f"/fluid/new dataset {name}"
            then = now._replace(extras=now.extras ^ {name})
        elif roll < 0.35 and now.points:
            words, then = (
                "/hits/deletelast @with zones",
                now._replace(points=now.points[:-1], labels=now.labels[:-1]),
            )
        elif roll < 0.5 and now.points:
            row = dice.randrange(len(now.points))
            point = (now.points[row][0], number, 0.25)
            words = "/hits/updatepoint {} {} {}".format(*point)
            then = now._replace(points=(*now.points[:row], point, *now.points[row + 1 :]))
        else:
            self._append(ask, now, number)
            return
        self._history.append(Step(then, None))
        ask(words)
        self._answered(then)

    def _append(self, ask, now: Picture, number: int) -> None:
        def with_id(id: int) -> Picture:
            return now._replace(
                points=(*now.points, (id, number, 0.5)), labels=(*now.labels, (id, f"z{number}"))
            )

        # The daemon chooses the id, so an append that was not answered may have any.
        self._history.append(Step(with_id(_AnyId()), None))
        (id,) = ask(f"/hits/append {number} 0.5 @with zones @target z{number}")
        self._answered(with_id(id))

    def _answered(self, picture: Picture) -> None:
        self._history[-1] = Step(picture, time.monotonic())
        self.findings.figures["edits answered"] += 1


class _AnyId(int):
    def __eq__(self, _: object) -> bool:
        return True
