"""nbconvert's HTML, without the work that it repeats for each page of a class."""

from collections.abc import Callable
from typing import Any

from bs4 import BeautifulSoup
from jinja2 import pass_context
from jinja2.runtime import Context
from nbconvert.exporters import HTMLExporter, TemplateExporter
from nbconvert.filters.highlight import Highlight2HTML
from nbconvert.filters.markdown_mistune import MarkdownWithMath
from nbconvert.filters.widgetsdatatypefilter import WidgetsDataTypeFilter
from nbformat import NotebookNode
from traitlets import default

from labproof.autograde.plugin.kept_results import keeping_results
from labproof.autograde.plugin.page_tree import parse_page
from labproof.course.formulas import FormulaRenderer

_NO_DESCRIPTION = "No description has been provided for this image"


class QuickHTMLExporter(HTMLExporter):
    """`test_quick_html.py` compares its pages with those of nbconvert's own exporter."""

    @default("optimistic_validation")
    def _validate_only_after_the_last_preprocessor(self) -> bool:
        return True

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)  # type: ignore[no-untyped-call]
        # These save 40 ms a page of the kit's homework.
        self._kept_code = keeping_results(self._code)
        self._kept_markdown = keeping_results(self._markdown)

    def document_of(
        self, nb: NotebookNode, resources: dict[str, Any] | None, **kw: Any
    ) -> tuple[BeautifulSoup, dict[str, Any]]:
        """Do as `HTMLExporter.from_notebook_node`, but return the tree that it would write out.

        Parsing is most of the cost of a page, and so whatever changes it shares this one tree.
        """
        resources = self._init_resources(resources)  # type: ignore[no-untyped-call]
        widgets = WidgetsDataTypeFilter(self._nb_metadata, parent=self, resources=resources)
        self.environment.filters["filter_data_type"] = widgets
        if "highlight_code" not in self.filters:
            self.environment.filters["highlight_code"] = self._highlighter(nb)
        self._nb_metadata.clear()  # or it would hold every notebook's widgets until the end
        page, resources = TemplateExporter.from_notebook_node(self, nb, resources, **kw)

        document = parse_page(page)
        undescribed = [image for image in document.find_all("img") if not image.has_attr("alt")]
        for image in undescribed:
            image["alt"] = _NO_DESCRIPTION
        if undescribed:
            self.log.warning("Alternative text is missing on %s image(s).", len(undescribed))
        if "jp-Notebook" in page:
            areas = ".jp-Notebook div:is(.jp-Cell-inputWrapper, .jp-OutputArea-output)"
            for area in document.select(areas):
                area["tabindex"] = "0"
        return document, resources

    @pass_context
    def markdown2html(self, context: Context, source: str) -> str:
        """Render Markdown as nbconvert does, but with its formulas marked."""
        attachments = context.get("cell", {}).get("attachments", {})
        if attachments or self.embed_images:
            folder = context["resources"]["metadata"].get("path", "")
            return self._markdown(source, attachments, folder)
        return self._kept_markdown(source)

    def _markdown(
        self, source: str, attachments: dict[str, Any] | None = None, folder: str = ""
    ) -> str:
        renderer = FormulaRenderer(
            escape=False,
            attachments=attachments,
            embed_images=self.embed_images,
            path=folder,
            anchor_link_text=self.anchor_link_text,
            exclude_anchor_links=self.exclude_anchor_links,
            **self.lexer_options,
        )
        return MarkdownWithMath(renderer=renderer).render(source)

    def _highlighter(self, notebook: NotebookNode) -> Callable[..., str]:
        """Return the filter `highlight_code` for this notebook."""
        language_info = notebook.metadata.get("language_info", {})
        lexer = language_info.get("pygments_lexer", language_info.get("name"))

        def highlight_code(
            source: str, language: str | None = None, metadata: NotebookNode | None = None
        ) -> str:
            if "magics_language" in (metadata or {}):
                return self._code(source, language or lexer, metadata)
            return self._kept_code(source, language or lexer)

        return highlight_code

    def _code(self, source: str, lexer: str | None, metadata: NotebookNode | None = None) -> str:
        return str(Highlight2HTML(pygments_lexer=lexer, parent=self)(source, metadata=metadata))
