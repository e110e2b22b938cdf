"""Whether a course runs code of its own while its feedback is made."""

from nbconvert.exporters import TemplateExporter
from nbgrader.converters import GenerateFeedback


def has_own_steps(converter: GenerateFeedback, exporter: TemplateExporter) -> bool:
    """Such code may change the gradebook between two pages, or count on seeing each in turn."""
    return bool(
        converter.pre_convert_hook
        or converter.post_convert_hook
        or converter.preprocessors != converter.trait_defaults("preprocessors")
        or exporter.preprocessors
        or exporter.filters
    )
