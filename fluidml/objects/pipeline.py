"""`pipeline`: several objects as one."""

from contextlib import suppress

from fluidml.errors import FluidError
from fluidml.objects.dataset import DataSet
from fluidml.objects.labelset import LabelSet
from fluidml.objects.stages import Answer, Chain, set_through, through
from fluidml.plugin import Changed, Object, Order, Point, message


class Pipeline(Chain):
    """Runs a point or a set through several objects in one request, such as a scaler, a PCA and a network."""

    @message(Order.POINT, reply="values-or-labels...")
    async def predictpoint(self, values: Point) -> Answer:
        """Run one point through the stages. The reply is the last stage's: values, a label or ids."""
        return await through(self, self.stages, values)

    @message(reply="rows")
    async def predict(self, source: DataSet, destination: Changed[DataSet | LabelSet]) -> int:
        """Run every point of the source through the stages. For labels or ids, the destination is a labelset."""
        destination.content = await set_through(self, self.stages, source, destination)
        return len(destination.content)

    def dimensions(self) -> tuple[int, int]:
        stages, cols = self.stages, 0
        # With an inverse or a tap, the first object's own width may not be the one that counts.
        if stages and stages[0].text == stages[0].name:
            with suppress(FluidError):
                first = self.host.find(stages[0].name)
                cols = first.dimensions()[1] if isinstance(first, Object) and first is not self else 0
        return len(stages), cols
