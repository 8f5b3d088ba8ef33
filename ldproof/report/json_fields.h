// Each struct's JSON fields, listed once for both the writer and the reader.
// A visitor has `always(key, value)`, `nullable(key, value)` and `if_set(key, value)`, which differ in how
// an empty value is written: as it is, as null, or not at all.
#pragma once

#include "report/report.h"

namespace ldproof {

void fields(auto& v, Fix& x) {
  v.always("text", x.text);
  v.nullable("command", x.command);
  v.nullable("env", x.env);
  v.nullable("link_command", x.link_command);
  v.always("verified", x.verified);
  v.if_set("worked", x.worked);
}

void fields(auto& v, Finding& x) {
  v.always("code", x.code);
  v.always("severity", x.severity);
  v.always("message", x.message);
  v.nullable("culprit", x.culprit);
  v.always("evidence", x.evidence);
  v.always("fixes", x.fixes);
}

void fields(auto& v, PackageReport& x) {
  v.always("manager", x.manager);
  v.always("name", x.name);
  v.always("version", x.version);
}

void fields(auto& v, ComponentReport& x) {
  v.always("name", x.name);
  v.nullable("version", x.version);
  v.always("evidence", x.evidence);
  v.if_set("is_lower_bound", x.is_lower_bound);
}

void fields(auto& v, CandidateReport& x) {
  v.always("path", x.path);
  v.always("rule", x.rule);
  v.nullable("owner", x.owner);
  v.always("outcome", x.outcome);
}

void fields(auto& v, NeedReport& x) {
  v.always("name", x.name);
  v.nullable("path", x.path);
}

void fields(auto& v, ObjectReport& x) {
  v.always("path", x.path);
  v.always("realpath", x.realpath);
  v.nullable("soname", x.soname);
  v.nullable("build_id", x.build_id);
  v.always("size", x.size);
  v.nullable("sha256", x.sha256);
  v.nullable("recorded_sha256", x.recorded_sha256);
  v.nullable("requested_by", x.requested_by);
  v.nullable("requested_as", x.requested_as);
  v.nullable("found_by", x.found_by);
  v.if_set("found_through", x.found_through);
  v.always("shadows", x.shadows);
  v.nullable("package", x.package);
  v.nullable("component", x.component);
  v.if_set("compiled_against", x.compiled_against);
  v.if_set("needs", x.needs);
  v.if_set("search", x.search);
  v.if_set("unloaded", x.unloaded);
}

void fields(auto& v, DlopenReport& x) {
  v.always("name", x.name);
  v.nullable("caller", x.caller);
  v.nullable("mode", x.mode);
  v.nullable("loaded", x.loaded);
  v.nullable("error", x.error);
}

void fields(auto& v, MissingReport& x) {
  v.always("name", x.name);
  v.always("requested_by", x.requested_by);
  v.if_set("search", x.search);
}

void fields(auto& v, BindingReport& x) {
  v.always("from", x.from);
  v.always("symbol", x.symbol);
  v.nullable("version", x.version);
  v.nullable("to", x.to);
  v.if_set("depends_on_timing", x.depends_on_timing);
}

void fields(auto& v, ProcessReport& x) {
  v.choice("basis", x.observed, "observed", "predicted");
  v.nullable("pid", x.pid);
  v.nullable("parent", x.parent);
  v.nullable("argv", x.argv);
  v.nullable("status", x.status);
  v.if_set("target", x.target);
  v.if_set("caveats", x.caveats);
  v.always("dlopens", x.dlopens);
  v.always("missing", x.missing);
  v.always("objects", x.objects);
  v.if_set("bindings", x.bindings);
}

void fields(auto& v, Report& x) {
  v.always("command", x.command);
  v.always("host", x.host);
  v.nullable("rank", x.rank);
  v.if_set("root", x.root);
  v.always("summary", x.summary);
  v.if_set("unreadable", x.unreadable);
  v.always("findings", x.findings);
  v.always("processes", x.processes);
}

}  // namespace ldproof
