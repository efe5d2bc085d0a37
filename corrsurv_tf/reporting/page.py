"""The parts of a report, and writing them as one HTML file with its figures beside it."""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
from markupsafe import Markup

from corrsurv_tf import outputs
from corrsurv_tf.reporting.findings import Finding
from corrsurv_tf.reporting.tables import Table


@dataclasses.dataclass(frozen=True)
class Figure:
    name: str
    """Of its file, without the ending."""
    caption: str
    svg: str

    @property
    def inline(self) -> Markup:
        """Without the XML prolog, and without the ids of groups, which every figure would repeat."""
        return Markup(re.sub(r'<g id="[^"]*"', "<g", self.svg[self.svg.index("<svg") :]))


@dataclasses.dataclass(frozen=True)
class Section:
    title: str
    paragraphs: Sequence[str] = ()
    items: Sequence[Figure | Table] = ()
    """Laid out two abreast where they fit."""
    facts: Mapping[str, Mapping[str, str]] = dataclasses.field(default_factory=dict)
    """Small print under headings, such as the settings."""


@dataclasses.dataclass(frozen=True)
class Page:
    title: str
    subtitle: str
    simulated: bool
    findings: Sequence[Finding]
    sections: Sequence[Section]

    def write(self, path: Path, figures: Path) -> None:
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        environment.tests["figure"] = lambda item: isinstance(item, Figure)
        for item in (item for section in self.sections for item in section.items):
            if isinstance(item, Figure):
                outputs.write_text(figures / f"{item.name}.svg", item.svg)
        outputs.write_text(path, environment.get_template("report.html").render(page=self))
