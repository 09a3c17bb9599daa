"""The scheduler's side of one run: it hands out slices and publishes what comes back."""

from collections import deque
from typing import TYPE_CHECKING, Any

from fluidml.learn.pairing import Named
from fluidml.nn.run import Report
from fluidml.objects.mlp import slices
from fluidml.objects.mlp.fitted import Fitted
from fluidml.objects.mlp.preparation import prepare, recipe_from
from fluidml.objects.mlp.slices import Orders, Session, Slice
from fluidml.plugin import Owned, low_priority, train, wait_for
from fluidml.tables import PointTable

if TYPE_CHECKING:
    from fluidml.objects.mlp.network import MLP

NO_REPORT = Report(0, 0.0, None, None)
# An endless run that diverges goes back between one and two of these.
_GOOD_STATE_SECONDS = 2.0


class Training:
    def __init__(self, owner: "MLP") -> None:
        self.turn = owner.host.turn
        self.report = NO_REPORT
        self.stopping = False
        self.moving = False
        """Whether the weights may be ahead of those published."""
        self._owner = owner
        self._host = owner.host
        self._settings = owner.settings
        self._recipe = recipe_from(owner.settings)
        self._has_trained = self.turn.checkpoint is not None
        self._good_states: deque[Fitted | None] = deque(maxlen=2)
        self._good_state_at = self._checkpoint_at = 0.0

    async def run(self, inputs: Named[PointTable], targets: Named[Any]) -> Report:
        owner = self._owner
        if owner.trainings[0] is not self:
            # Checked first, so that a fit that is refused leaves the endless run going.
            await low_priority(prepare, owner.content, inputs, targets, self._recipe)
            await self._end_earlier_runs()
        session = Owned(
            await low_priority(
                slices.begin, owner.content, inputs, targets, self._recipe, self.turn.checkpoint
            )
        )
        owner.advise(session.value.advice)
        self.report = session.value.run.report()
        self._good_states.append(session.value.before)
        self._good_state_at = self._checkpoint_at = self._host.now()
        try:
            await self._train(session)
        except Exception:
            owner.content = self._good_states[0]
            raise
        return self.report

    async def _end_earlier_runs(self) -> None:
        owner = self._owner
        while owner.trainings[0] is not self:
            if not owner.paused and not owner.trainings[0].stopping:
                owner.trainings[0].stopping = True
                owner.changed.fire()
            await wait_for(owner.changed)

    async def _train(self, session: Owned[Session]) -> None:
        self._owner.announce(again=True)
        while self.report.reason is None:
            if self._is_held():
                await self._stand_still(session)
            self.moving = True
            self._has_trained |= not self.stopping
            self._take(await train(slices.advance, session, self._orders()))
            if self._has_trained:
                self._owner.tell_progress(self.report)

    def _is_held(self) -> bool:
        return (self._owner.paused or self._host.halting) and not self.stopping

    async def _stand_still(self, session: Owned[Session]) -> None:
        if self.moving:
            orders = Orders(publish=True, checkpoint=self._host.checkpoint_seconds is not None)
            self._take(await low_priority(slices.advance, 0.0, session, orders))
            self.moving = False
            self._owner.changed.fire()
        while self._is_held():
            self._owner.announce()
            await wait_for(self._owner.changed)
        self._good_state_at = self._host.now()
        if not self.stopping:
            self._owner.announce()

    def _orders(self) -> Orders:
        settings, every = self._owner.settings, self._host.checkpoint_seconds
        retune = None if settings is self._settings else recipe_from(settings)
        self._settings = settings
        is_due = every is not None and self._host.now() - self._checkpoint_at >= every
        return Orders(stop=self.stopping, checkpoint=is_due, retune=retune)

    def _take(self, done: Slice) -> None:
        owner, now = self._owner, self._host.now()
        self.report = done.report
        owner.advise(done.advice)
        # A run stopped before its first slice has nothing to show for the model that it would replace.
        if done.fitted is not None and self._has_trained:
            owner.content = done.fitted
            if self._recipe.maxiter == 0 and now - self._good_state_at >= _GOOD_STATE_SECONDS:
                self._good_states.append(done.fitted)
                self._good_state_at = now
        if done.checkpoint is not None:
            self.turn.checkpoint, self._checkpoint_at = done.checkpoint, now
            self._host.note_change(owner)
