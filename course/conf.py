"""Sphinx's settings for the manual's site, which `scripts/manual` builds."""

project = html_title = "labproof"
extensions = ["myst_parser"]
html_theme = "furo"
html_show_copyright = False
html_copy_source = False
html_static_path = html_css_files = ["site.css"]

# Headings get the anchors that a git host gives them, so one link serves both.
myst_heading_anchors = 3
# Sphinx then copies and checks the pictures of <img> tags too.
myst_enable_extensions = ["html_image"]
