# shellcheck shell=bash
# An rpm that writes SUSE's ndb format.
need_conda_env rpm rpm-tools || true
