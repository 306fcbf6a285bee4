"""A model's arrays and answers as objects of xarray and pandas, and its charts in matplotlib."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ._arrays import Array
from ._modes import Mode

# More labels than this cannot be read along one axis.
MOST_TICKS = 30


def modes_in(answer: dict[str, Any]) -> list[Mode]:
    return [Mode.from_json(mode) for mode in answer["modes"]]


def _each_mode(values: Array, modes: list[Mode]) -> list[Mode]:
    """One for each mode. A table whose rows were given a shape has only two."""
    return modes if len(modes) == values.ndim else [modes[0], *[Mode()] * (values.ndim - 1)]


def data_array(values: Array, modes: list[Mode]) -> Any:
    import xarray

    return dataset([("value", values, modes)])["value"] if values.ndim else xarray.DataArray(values)


def _unnamed(array: str, place: int) -> str:
    """The dimension of a mode without a name. A numbered factor or core has that mode's number."""
    number = array.rpartition("_")[2]
    return f"mode_{number}" if number.isdigit() else f"{array}_dim_{place}"


def dataset(arrays: list[tuple[str, Array, list[Mode]]]) -> Any:
    """The named `arrays`, which share a dimension where its name, size and labels agree."""
    import xarray

    sizes: dict[str, int] = {}
    coords: dict[str, Any] = {}
    variables = {}
    taken = {name for name, *_ in arrays}
    for name, values, modes in arrays:
        dims: list[str] = []
        for place, mode in enumerate(_each_mode(values, modes)):
            size = values.shape[place]
            labels = [] if mode.labels is None else mode.labels
            dim = mode.name or _unnamed(name, place)
            while (
                dim in taken
                or dim in dims
                or sizes.get(dim, size) != size
                or (dim in sizes and not np.array_equal(coords.get(dim, []), labels))
            ):
                dim += "_"
            dims.append(dim)
            sizes[dim] = size
            if mode.labels is not None:
                coords[dim] = mode.labels
        variables[name] = (dims, values)
    return xarray.Dataset(variables, coords)


def frame(values: Array, modes: list[Mode]) -> Any:
    """A series, or a frame with a level of columns for each later mode."""
    import pandas

    def index(mode: Mode, size: int) -> Any:
        return pandas.Index(range(size) if mode.labels is None else mode.labels, name=mode.name)

    rows = index(modes[0], len(values))
    if values.ndim == 1:
        return pandas.Series(values, rows)
    flat = values.reshape(len(values), -1)
    if len(modes) == 2:
        return pandas.DataFrame(flat, rows, index(modes[1], flat.shape[1]))
    levels = list(map(index, modes[1:], values.shape[1:]))
    return pandas.DataFrame(flat, rows, pandas.MultiIndex.from_product(levels))


def figure(charts: list[dict[str, Any]]) -> Any:
    """The charts that `inspect --plot` draws, two to a row."""
    from matplotlib import pyplot

    columns = min(2, len(charts))
    rows = math.ceil(len(charts) / columns)
    drawn = pyplot.figure(figsize=(5 * columns, 3.4 * rows), layout="constrained")
    for place, chart in enumerate(charts, 1):
        _draw(drawn.add_subplot(rows, columns, place), chart)
    return drawn


def _text(label: str) -> str:
    """matplotlib would read what lies between dollar signs as mathematics."""
    return label.replace("$", r"\$")


def _draw(axes: Any, chart: dict[str, Any]) -> None:
    for series in chart["series"]:
        x, y = np.array(series["points"], dtype=float).reshape(-1, 2).T
        if series.get("filled"):
            colour = axes.lines[-1].get_color()
            axes.fill(x, y, color=colour, alpha=0.2, linewidth=0, label=_text(series["name"]))
            continue
        line = "" if "names" in series else "--" if series["dashed"] else "-"
        style = ("o" if series["markers"] else "") + line
        axes.plot(x, y, style, markersize=3, label=_text(series["name"]))
        for name, point in zip(series.get("names", ()), series["points"], strict=False):
            axes.annotate(_text(name), point, (4, 0), textcoords="offset points", size="small")
    axes.set(
        title=_text(chart["title"]),
        xlabel=_text(chart["x_label"]),
        ylabel=_text(chart["y_label"]),
        xscale=chart["x_scale"],
        yscale=chart["y_scale"],
    )
    if ticks := chart["x_ticks"]:
        places = range(0, len(ticks), math.ceil(len(ticks) / MOST_TICKS))
        axes.set_xticks(places, [_text(ticks[place]) for place in places], rotation=60, ha="right")
    if any(series["name"] for series in chart["series"]):
        axes.legend(fontsize="small")
