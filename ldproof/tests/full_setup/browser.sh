# shellcheck shell=bash
# The real readers of --format html, dot and markdown.
need_packages chromium graphviz cmark-gfm
