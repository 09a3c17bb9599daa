"""`mlpclassifier`: a network from points to labels."""

from fluidml.nn.predict import predict
from fluidml.objects.dataset import DataSet
from fluidml.objects.labelset import LabelSet
from fluidml.objects.mlp.fitted import ClassifierFormat, Fitted
from fluidml.objects.mlp.network import MLP, Diagnosis, FitResult, GradientCheck, momentum_attribute
from fluidml.plugin import Atom, Changed, Choice, Order, Point, atom_of, low_priority, message
from fluidml.tables import LabelTable, PointTable


class MLPClassifier(MLP):
    """A neural network that gives each point a label."""

    format = ClassifierFormat()

    momentum = momentum_attribute(0.5)
    output = Choice(0, "Whether predictpoint gives the label or the class number.", names=("label", "index"))

    @message(Order.RUN, reply="loss epochs reason")
    async def fit(self, inputs: DataSet, targets: LabelSet) -> FitResult:
        """Train in the background, from the current weights. The reason is done, early, target or stopped."""
        return await self._fit(inputs, targets)

    @message(Order.POINT, reply="label")
    async def predictpoint(self, values: Point) -> Atom:
        """Label one point, with the weights published last."""
        fitted = self.fitted()
        best = int((await self._outputs(fitted, values)).argmax())
        return best if self.output else atom_of(fitted.classes[best])

    @message(Order.POINT, reply="label score label score...")
    async def scores(self, values: Point) -> dict[Atom, float]:
        """Give every class's output for one point, in class order."""
        fitted = self.fitted()
        outputs = await self._outputs(fitted, values)
        return dict(zip(map(atom_of, fitted.classes), outputs.tolist(), strict=True))

    @message(reply="label...")
    def classes(self) -> list[Atom]:
        """List the labels, in class order."""
        return [atom_of(label) for label in self.fitted().classes]

    @message(reply="rows")
    async def predict(self, source: DataSet, destination: Changed[LabelSet]) -> int:
        """Label every point of the source in the destination, under the same ids."""
        rows = self._rows_to_predict(source)
        destination.content = await low_priority(_predicted, self.fitted(), rows)
        return len(rows)

    @message(reply="verdict layer abs-error rel-error...")
    async def gradcheck(self, inputs: DataSet, targets: LabelSet) -> GradientCheck:
        """Check the training kernel's gradients against finite differences: pass or fail, then each layer."""
        return await self._gradcheck(inputs, targets)

    @message(reply="layer gradient-norm weight-norm dead-share saturated-share...")
    async def diagnose(self, inputs: DataSet, targets: LabelSet) -> Diagnosis:
        """Measure each layer's health on these examples."""
        return await self._diagnose(inputs, targets)


def _predicted(fitted: Fitted, rows: PointTable) -> LabelTable:
    model = fitted.model
    labels: list[str] = []
    for block in rows.blocks():
        best = predict(model.network, block, softmax=model.softmax).argmax(axis=1)
        labels += [fitted.classes[number] for number in best.tolist()]
    return LabelTable.like(rows, labels)
