"""The templates of the reports. Whatever is put into them stays text."""

from pathlib import Path

import jinja2

TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent), autoescape=True, undefined=jinja2.StrictUndefined
)
TEMPLATES.filters["percent"] = lambda share: "-" if share is None else f"{100 * share:.1f}"
TEMPLATES.filters["count"] = lambda number: f"{number:,}"
