"""One HTML file that shows a fitted clusterer and works offline."""

import base64
import hashlib
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import Any

import jinja2
from markupsafe import Markup

from .._fitting.breakdown import group_rows
from .._plot import colors
from .._plot.clusters import describe, describe_new
from .._plot.estimates import p_text
from .._storage.atomic import atomic_path
from . import charts, tables, wording
from .content import gather

_SCRIPTS = ("page.js", "map.js", "query.js", "search.js")


def write_report(
    model: Any,
    path: str | os.PathLike[str],
    data: Any = None,
    *,
    labels: Any = None,
    row_names: Any = None,
    selection: Any = None,
    title: str | None = None,
    outcomes: Any = None,
    passages: Any = None,
    notes: Iterable[str | Warning] = (),
    groups: Any = None,
    day_first: bool | None = None,
    predict: bool = False,
    embeddings: Any = None,
    covariates: Any = None,
    reference: int = 0,
    sample_weight: Any = None,
) -> None:
    """Write a report on a fitted or loaded `TextClusterer` or mixture, as one HTML file.

    The file is replaced all at once or not at all, and needs no network to be read.

    Parameters
    ----------
    model : TextClusterer, HBBMM, CategoricalMixture or LatentClasses
    path : str or path
    data : texts or table, optional
        What the model was fitted on, in the same order. The rows are copied into the report,
        where they can be searched.
    labels : sequence, optional
        A known class for each row, to compare the clusters with. None, NaN and "" are left out.
    row_names : sequence, optional
        An id for each row of `data`. By default, rows are numbered from 1.
    selection : optional
        The result of `select_n_clusters` that chose the model, for its curve.
    title : str, optional
    outcomes : Table, optional
        A result of the model's `outcomes`, to draw.
    passages : Table, optional
        `model.assess(data).passages`, to show the texts that have several subjects.
    notes : strings and warnings
        What else readers should know. They stand at the top, with the model's own notes.
    groups : sequence, optional
        A date or another value for each row, to break the clusters down by.
    day_first : bool, optional
        How to read dates such as 03/04/2025 among the `groups`.
    predict : bool
        Whether `data` holds new rows, which the model is to assign.
    embeddings : optional
        Of the new texts, for a model whose `predict` needs them.
    covariates : optional
        Of the rows, for a mixture that was fitted with them. The clusters are broken down by each.
    reference : int
        The cluster that the covariates' odds ratios compare the others with.
    sample_weight : optional
        The rows' weights, for the breakdowns and a mixture's fit statistics.
    """
    if embeddings is not None and not predict:
        raise ValueError("embeddings are for new rows, so they need predict=True.")
    extras = {"embeddings": embeddings, "covariates": covariates}
    extras = {name: value for name, value in extras.items() if value is not None}
    clustering = describe_new(model, data, **extras) if predict else describe(model, data)
    if sample_weight is not None:
        from .._fitting.mixtures.weights import read_weights

        weights = read_weights(sample_weight, len(clustering.labels))
        clustering = replace(clustering, weights=weights)
    content = gather(
        clustering,
        notes=[notes] if isinstance(notes, str) else list(notes),
        covariates=covariates,
        reference=reference,
        outcomes=outcomes,
        passages=passages,
        labels=labels,
        row_names=row_names,
        selection=selection,
        title=title,
        groups=None if groups is None else group_rows(groups, day_first=day_first),
    )
    script, style = "\n".join(map(_read, _SCRIPTS)), _read("report.css")
    html = (
        _environment()
        .get_template("report.html")
        .render(
            content,
            style=Markup(style),
            script=Markup(script),
            # The page's security policy lets this one script run, and nothing load.
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    with atomic_path(path) as temporary:
        # Badly decoded input can hold lone surrogates, which UTF-8 cannot.
        temporary.write_bytes(html.encode("utf-8", errors="replace"))


def _read(name: str) -> str:
    return files(__name__).joinpath("page", name).read_text(encoding="utf-8")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        optimized=False,  # Folding constants takes longer than it saves in one rendering.
    )
    environment.policies["json.dumps_kwargs"] = {
        "ensure_ascii": False,
        "allow_nan": False,
        "separators": (",", ":"),
    }
    environment.globals.update(
        zip=zip,
        islice=islice,
        colors=colors,
        estimate_axis=charts.estimate_axis,
        estimate_text=wording.estimate_text,
        make_axis=charts.make_axis,
        curve_axes=charts.curve_axes,
        histogram_axes=charts.histogram_axes,
        heat_cells=tables.heat_cells,
        heat_colors=tables.HEAT_COLORS,
    )
    environment.filters.update(
        cell=wording.cell,
        p_text=p_text,
        number=wording.number,
        plural=wording.plural,
        percent=wording.percent,
        shorten=wording.shorten,
    )
    return environment
