"""Eight clients pause, resume, stop, clear and fit the same networks, as fast as they are answered."""

import random
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.reliability_common import Findings, confined_daemon, megabytes, populate, stats_of
from fluidhost.registry import installed_types
from tests.support.daemon import OscClient

GROWTH = "memory growth after the first fifth, MB"
_CLIENTS = 8
_ROUNDS = 5
_MOST_GROWTH_MB = 10
_TARGETS = {"mlpregressor": "out", "mlpclassifier": "zones"}
_EXPECTED_ERRORS = ("cancelled", "busy")


def storm(folder: Path, requests: int, seed: int) -> Findings:
    findings = Findings()
    with confined_daemon(folder) as daemon, ThreadPoolExecutor(_CLIENTS) as pool:
        boss = daemon.client()
        populate(boss, {name: each for name, each in installed_types().items() if name in _TARGETS})
        senders = [Sender(daemon.client(), f"{seed} {number}") for number in range(_CLIENTS)]
        share = -(-requests // (_CLIENTS * _ROUNDS))
        memory = []
        try:
            for _ in range(_ROUNDS):
                list(pool.map(Sender.send, senders, [share] * _CLIENTS))
                for name in _TARGETS:
                    boss(f"/{name}/stop")
                list(pool.map(Sender.collect, senders))
                boss("/fluid/sync")
                memory.append(megabytes(daemon))
            if waiting := stats_of(boss)["waiting"]:
                findings.faults.append(f"{waiting} requests are left waiting")
        except TimeoutError:
            findings.faults.append("a request was never answered")
        findings.read_log(daemon)
    outcomes = sum((sender.outcomes for sender in senders), Counter())
    findings.faults += [fault for sender in senders for fault in sender.faults]
    findings.figures["requests"] = sum(sender.sent for sender in senders)
    findings.figures["answers"] = outcomes.total()
    findings.figures.update({f"  {name}": count for name, count in sorted(outcomes.items())})
    if memory:
        findings.figures["memory at the end, MB"] = memory[-1]
        findings.figures[GROWTH] = growth = memory[-1] - memory[0]
        if growth > _MOST_GROWTH_MB:
            findings.faults.append(f"memory grew: {', '.join(f'{each:.0f}' for each in memory)} MB")
    return findings


class Sender:
    def __init__(self, client: OscClient, seed: str) -> None:
        self._client = client
        self._random = random.Random(seed)
        self._unanswered: set[int] = set()
        self.sent = 0
        self.outcomes: Counter[str] = Counter()
        self.faults: list[str] = []

    def send(self, count: int) -> None:
        for _ in range(count):
            name = self._random.choice(list(_TARGETS))
            message = self._random.choice(["pause", "resume", "stop", "clear", "fit", "fit"])
            arguments = f"in {_TARGETS[name]} @maxiter {self._random.choice([0, 1, 50, 100_000])}"
            tag = self._client.request(f"/{name}/{message}", arguments * (message == "fit"))
            self.sent += 1
            self._unanswered.add(tag)
            # A fit may be endless or paused. The others must be answered whatever happens next.
            while message != "fit" and tag in self._unanswered:
                self._listen()

    def collect(self) -> None:
        while self._unanswered:
            self._listen()
        # A second answer to any of them would arrive before this one.
        self._client.send("/fluid/ping")
        while self._listen() != "/fluid/ping":
            pass

    def _listen(self) -> str:
        address, *values = self._client.receive()
        if values[-2:-1] == ["@tag"]:
            if values[-1] not in self._unanswered:
                self.faults.append(f"a second answer: {address} {values}")
            self._unanswered.discard(values[-1])
            message = address.rpartition("/")[2]
            if message == "error" and values[1] not in _EXPECTED_ERRORS:
                self.faults.append(f"{address} {values[:-2]}")
            self.outcomes[{"error": f"{values[0]} {values[1]}"}.get(message, message)] += 1
        return address
