"""`train`: the shared `fit`, for a grammar that may still be in its file."""

from typing import Unpack

from lcparse.errors import InputError
from lcparse.graphs.formats.files import GraphsLike
from lcparse.graphs.model import GraphModel, ModelLike, load
from lcparse.learn.progress import Callback
from lcparse.learn.settings import Options


def train(
    grammar: ModelLike,
    graphs: GraphsLike,
    *,
    held_out: GraphsLike | None = None,
    capped_at: int | None = None,
    budget: float | None = None,
    callback: Callback | None = None,
    **options: Unpack[Options],
) -> GraphModel:
    """Learn probabilities from graphs, by EM. Those with no parse are logged and left out.

    A KeyboardInterrupt ends training with the model so far.

    Parameters
    ----------
    grammar : path or GraphModel
        A grammar, or a model to go on from.
    graphs : path, list or dict
        The training graphs. A dict gives the count of each.
    held_out : path, list or dict, optional
        Other graphs. The step that does best on them is kept.
    capped_at : int, optional
        Graphs above this size were dropped from the data. Failure-adjusted EM corrects for that.
    budget : float, optional
        The work allowed for parsing each graph, in millions of steps. The default is the model's.
    callback : Callback, optional
        Is told of the progress.
    **options
        The fields of `Settings`, such as `method`, `prior` and `iterations`.

    Returns
    -------
    GraphModel
        A new model, whose `training` tells how it went.
    """
    if isinstance(graphs, GraphModel):
        raise InputError("the grammar comes before the graphs: write train(model, graphs)")
    start = load(grammar)
    model = start.with_budget(budget).fit(
        graphs, held_out=held_out, capped_at=capped_at, callback=callback, **options
    )
    return model.with_budget(start.budget)
