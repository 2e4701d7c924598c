"""The base class of results that display and plot themselves in a notebook.

The results import it eagerly, so it imports Matplotlib and Jinja only on use.
"""

import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import fields
from typing import TYPE_CHECKING, Any, Self

from crestline.core.errors import InputError
from crestline.core.text import format_list, match_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from crestline.report.page import ReportPage

_MAX_TITLE_LENGTH, _MAX_HEADLINE_LENGTH = 120, 280


class DisplayableResult(ABC):
    """A result whose `repr`, `str` and HTML display all derive from its report's summary.

    A dataclass that inherits from it needs `repr=False`.
    """

    @abstractmethod
    def _build_summary(self) -> "ReportPage":
        """Build the page to display; its figures and links are ignored."""

    @classmethod
    def from_base(cls, base: Any, **extra_fields: Any) -> Self:
        """Add the notebook methods to a result of numerical code, which cannot import them.

        Parameters
        ----------
        base : Any
            Instance of a dataclass that this class inherits from.
        **extra_fields : Any
            Values of the fields that this class adds.

        Returns
        -------
        Self
            An instance that shares the field values of `base`.
        """
        values = {field.name: getattr(base, field.name) for field in fields(base)}
        return cls(**values, **extra_fields)

    def __repr__(self) -> str:
        from crestline.report.summary_text import format_headline

        page = self._build_summary()
        headline, warning_count = format_headline(page)
        parts = [
            f"{textwrap.shorten(page.title, _MAX_TITLE_LENGTH, placeholder='…')}.",
            page.notice,
            textwrap.shorten(headline, _MAX_HEADLINE_LENGTH, placeholder="…"),
            f"Warnings: {warning_count}; print() lists them." if warning_count else "",
        ]
        return f"<{type(self).__name__}: {' '.join(filter(None, parts))}>"

    def __str__(self) -> str:
        from crestline.report.summary_text import abridge_page, format_page

        return format_page(abridge_page(self._build_summary()))

    def _repr_html_(self) -> str:
        """Render the summary for a notebook."""
        from crestline.report.page import render_template
        from crestline.report.summary_text import abridge_page

        return render_template(
            "display.html",
            page=abridge_page(self._build_summary()),
            method_names=[
                name for name in dir(self) if name.startswith(("plot_", "to_frame", "to_xarray"))
            ],
        )

    def _draw_plot(
        self, ax: "Axes | None", draw: Callable[..., object], *arguments: Any, legend: bool = False
    ) -> "Axes":
        """Call `draw(axes, *arguments)` on `ax` or on new axes, and label generated data."""
        from crestline.report.user_axes import draw_on_axes

        notice = self._build_summary().notice
        return draw_on_axes(ax, lambda axes: draw(axes, *arguments), notice, legend)


def select_name(name: str | None, names: Iterable[str], kind: str) -> str:
    """Resolve the argument that selects what a `plot_*` method draws.

    Parameters
    ----------
    name : str | None
        Name as typed; None selects the first of `names`.
    names : Iterable[str]
        Valid names.
    kind : str
        Plural noun for error messages, such as "gauges".

    Returns
    -------
    str
        One of `names`.
    """
    names = list(names)
    if not names:
        raise InputError(f"This result has no {kind}.")
    matches = names[:1] if name is None else match_labels(name, names)
    if len(matches) != 1:
        raise InputError(
            f"{name!r} does not match exactly one of this result's {kind}.",
            hint=f"Use {format_list(names, 'or')}.",
        )
    return matches[0]
