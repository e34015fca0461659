"""What an estimator's `summary()` returns, and how a selection is shown."""

from dataclasses import dataclass
from html import escape
from typing import Any

from ._table import Table, aligned_lines, html_table
from ._wording import one_line

# Whole texts do not fit a table's cell, so each gets a line of its own.
_EXAMPLES = "typical"


@dataclass(frozen=True, kw_only=True, repr=False)
class Summary:
    """A fitted model in brief. It prints as text and displays as a table in a notebook.

    Attributes
    ----------
    title : what was fitted.
    notes : plain sentences on the fit.
    table : one row per cluster or topic.
    """

    title: str
    notes: tuple[str, ...] = ()
    table: Table

    def to_frame(self) -> Any:
        """The table as a `pandas.DataFrame`."""
        return self.table.to_frame()

    def to_dict(self) -> dict[str, Any]:
        """`title`, `notes` and the rows of `table`, safe for JSON."""
        return {"title": self.title, "notes": list(self.notes), "table": self.table.to_records()}

    def __repr__(self) -> str:
        table = self.table
        aligned = aligned_lines({name: table[name] for name in table.columns if name != _EXAMPLES})
        lines = [self.title, *self.notes, "", *aligned[:1]]
        for line, row in zip(aligned[1:], table, strict=True):
            lines.append(line)
            lines.extend(f"{'':9}> {one_line(text)}" for text in row.get(_EXAMPLES, ()))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        notes = "".join(f"<p>{escape(note)}</p>" for note in self.notes)
        columns = {name: self.table[name] for name in self.table.columns}
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><p><b>{escape(self.title)}</b></p>'
            f"{notes}{html_table(columns, stacked=_EXAMPLES)}</div>"
        )


class ReasonAndTable:
    """How the result of a selection prints and displays: why it chose, and what it tried."""

    table: Table

    @property
    def reason(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        return f"{self.reason}\n{self.table}"

    def _repr_html_(self) -> str:
        return f"<p><b>{escape(self.reason)}</b></p>{self.table._repr_html_()}"
