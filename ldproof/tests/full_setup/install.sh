# shellcheck shell=bash
# The shells and the formatter that read the completions and the man page.
need_packages fish zsh groff-base
