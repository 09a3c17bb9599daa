"""What the audio objects of one host share: synths, counters and the scheduler's hooks."""

from collections import Counter, deque
from typing import TYPE_CHECKING, Any

from fluidhost.audio.process import AudioProcess
from fluidhost.audio.synths import FM, Synth
from fluidhost.scheduler import Scheduler
from fluidml.atoms import Atom
from fluidml.errors import FluidError
from fluidml.plugin.base import BaseObject

if TYPE_CHECKING:
    from fluidhost.audio.streaming import Streaming

_LATENCIES_KEPT = 1000


class Studio:
    """It lives among the scheduler's sources of statistics, from the first use of audio on."""

    def __init__(self, scheduler: Scheduler) -> None:
        self.synths = {FM.name: FM}
        self.members: dict[Streaming, None] = {}
        self.processes: set[AudioProcess] = set()
        self.totals: Counter[str] = Counter()
        self.latencies: deque[float] = deque(maxlen=_LATENCIES_KEPT)
        scheduler.stats.append(self)
        scheduler.on_change.append(self._note_change)
        getattr(scheduler, "on_exit", []).append(self._end_processes)

    @classmethod
    def of(cls, scheduler: Scheduler) -> "Studio":
        return next((each for each in scheduler.stats if isinstance(each, cls)), None) or cls(scheduler)

    def __call__(self) -> dict[str, Atom]:
        ordered = sorted(self.latencies) or [0.0]
        return {
            "audio_streams": len(self.processes),
            **{f"audio_{name}": self.totals[name] for name in ("blocks", "dropouts", "overruns")},
            "audio_latency_median_ms": 1000 * ordered[len(ordered) // 2],
            "audio_latency_p99_ms": 1000 * ordered[int(0.99 * len(ordered))],
        }

    def define(self, synth: Synth) -> None:
        if synth.name == FM.name:
            raise FluidError("exists", f'"{FM.name}" is the built-in synth. Give the function another name.')
        self.synths[synth.name] = synth
        for member in self.members:
            member.review_soon()

    def _note_change(self, changed: BaseObject[Any]) -> None:
        for member in self.members:
            member.notice(changed)

    def _end_processes(self) -> None:
        for process in self.processes:
            process.end()
        for process in self.processes:
            process.keeper.join()
