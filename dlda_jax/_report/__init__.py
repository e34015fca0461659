"""One HTML file that shows a fitted clusterer and works offline."""

import base64
import hashlib
import os
from importlib.resources import files
from typing import Any

import jinja2
from markupsafe import Markup

from .._fitting.breakdown import group_rows
from .._plot import colors
from .._plot.clusters import describe, describe_new
from .._storage.atomic import atomic_path
from . import charts, wording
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
    groups: Any = None,
    day_first: bool | None = None,
    predict: bool = False,
    embeddings: Any = None,
    covariates: Any = None,
) -> None:
    """Write a report on a fitted or loaded `TextClusterer` or mixture, as one HTML file.

    The file is replaced all at once or not at all, and needs no network to be read.

    Parameters
    ----------
    model : TextClusterer, HBBMM or CategoricalMixture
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
    groups : sequence, optional
        A date or another value for each row, to break the clusters down by.
    day_first : bool, optional
        How to read dates such as 03/04/2025 among the `groups`.
    predict : bool
        Whether `data` holds new rows, which the model is to assign.
    embeddings, covariates : optional
        Of the new rows, for a model whose `predict` needs them.
    """
    extras = {"embeddings": embeddings, "covariates": covariates}
    extras = {name: value for name, value in extras.items() if value is not None}
    if extras and not predict:
        raise ValueError(f"{' and '.join(extras)} are for new rows, so they need predict=True.")
    content = gather(
        describe_new(model, data, **extras) if predict else describe(model, data),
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


def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_read),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        optimized=False,  # Folding constants takes longer than it saves in one rendering.
    )
    environment.policies["json.dumps_kwargs"] = {
        "ensure_ascii": False,
        "allow_nan": False,
        "separators": (",", ":"),
    }
    environment.globals.update(
        zip=zip, colors=colors, curve_axes=charts.curve_axes, histogram_axes=charts.histogram_axes
    )
    environment.filters.update(
        number=wording.number,
        plural=wording.plural,
        percent=wording.percent,
        shorten=wording.shorten,
    )
    return environment
