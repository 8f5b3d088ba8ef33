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
  v.if_set("proof", x.proof);
  v.if_set("worked", x.worked);
}

void fields(auto& v, Plan& x) {
  v.always("commands", x.commands);
  v.always("verified", x.verified);
}

void fields(auto& v, Finding& x) {
  v.always("code", x.code);
  v.always("severity", x.severity);
  v.always("message", x.message);
  v.nullable("culprit", x.culprit);
  v.if_set("breaks", x.breaks);
  v.if_set("ranks", x.ranks);
  v.if_set("attempt", x.attempt);
  v.if_set("environments", x.environments);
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
  v.if_set("source", x.source);
}

void fields(auto& v, TorchRange& x) {
  v.nullable("min", x.min);
  v.nullable("max", x.max);
}

void fields(auto& v, BuiltFor& x) {
  v.nullable("torch", x.torch);
  v.nullable("cuda", x.cuda);
  v.nullable("cxx11_abi", x.cxx11_abi);
  v.nullable("numpy", x.numpy);
}

void fields(auto& v, ProbeReport& x) {
  v.always("function", x.function);
  v.always("outcome", x.outcome);
  v.nullable("version", x.version);
  v.nullable("answered_by", x.answered_by);
  v.nullable("detail", x.detail);
}

void fields(auto& v, GpuCodeReport& x) {
  v.always("targets", x.targets);
  v.always("containers", x.containers);
  v.always("bytes", x.bytes);
  v.if_set("ptx", x.ptx);
  v.if_set("zstd", x.has_zstd);
}

void fields(auto& v, CandidateReport& x) {
  v.always("path", x.path);
  v.always("rule", x.rule);
  v.nullable("owner", x.owner);
  v.always("outcome", x.outcome);
  v.if_set("version", x.version);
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
  v.if_set("unread_database", x.unread_database);
  v.nullable("component", x.component);
  v.if_set("compiled_against", x.compiled_against);
  v.if_set("built_for", x.built_for);
  v.if_set("needs", x.needs);
  v.if_set("search", x.search);
  v.if_set("unloaded", x.unloaded);
  v.if_set("on_disk", x.on_disk);
  v.if_set("embedded", x.embedded);
  v.if_set("gpu_code", x.gpu_code);
  v.if_set("probe", x.probe);
  v.if_set("unconsidered", x.unconsidered);
  v.if_set("called", x.is_called);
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

void fields(auto& v, MountReport& x) {
  v.always("point", x.point);
  v.always("type", x.type);
  v.always("source", x.source);
  v.if_set("subtree", x.subtree);
}

void fields(auto& v, DriverLibraryReport& x) {
  v.always("path", x.path);
  v.nullable("version", x.version);
  v.nullable("found_by", x.found_by);
  v.if_set("forward_branches", x.forward_branches);
}

void fields(auto& v, StackFrame& x) {
  v.nullable("path", x.path);
  v.always("offset", x.offset);
  v.nullable("function", x.function);
  v.if_set("source", x.source);
}

void fields(auto& v, Crash& x) {
  v.always("signal", x.signal);
  v.always("frames", x.frames);
}

void fields(auto& v, Job& x) {
  v.nullable("launcher", x.launcher);
  v.nullable("id", x.id);
  v.always("attempt", x.attempt);
  v.if_set("size", x.size);
  v.if_set("local_size", x.local_size);
  v.if_set("started", x.started);
  v.if_set("ended", x.ended);
}

void fields(auto& v, ProcessReport& x) {
  v.choice("basis", x.observed, "observed", "predicted");
  v.nullable("pid", x.pid);
  v.if_set("pids", x.pids);
  v.nullable("parent", x.parent);
  v.nullable("argv", x.argv);
  v.nullable("status", x.status);
  v.if_set("crash", x.crash);
  v.if_set("target", x.target);
  v.if_set("caveats", x.caveats);
  v.if_set("rank", x.rank);
  v.if_set("job", x.job);
  v.if_set("unused", x.unused);
  v.if_set("environment", x.environment);
  v.if_set("mounts", x.mounts);
  v.if_set("driver_library", x.driver_library);
  v.always("dlopens", x.dlopens);
  v.always("missing", x.missing);
  v.always("objects", x.objects);
  v.if_set("rolled_back", x.rolled_back);
  v.if_set("bindings", x.bindings);
}

void fields(auto& v, GpuReport& x) {
  v.always("model", x.model);
  v.nullable("target", x.target);
}

void fields(auto& v, DriverReport& x) {
  v.always("version", x.version);
  v.always("evidence", x.evidence);
  v.always("gpus", x.gpus);
}

void fields(auto& v, LayerReport& x) {
  v.always("component", x.component);
  v.always("layer", x.label);
  v.always("kind", x.kind);
  v.nullable("version", x.version);
  v.always("source", x.source);
  v.nullable("verdict", x.verdict);
  v.nullable("remark", x.remark);
  v.if_set("loaded_by", x.loaded_by);
  v.if_set("in_effect", x.is_in_effect);
}

void fields(auto& v, DifferenceReport& x) {
  v.always("subject", x.subject);
  v.nullable("expected", x.expected);
  v.nullable("found", x.found);
  v.always("matters", x.matters);
  v.if_set("expected_package", x.expected_package);
  v.if_set("found_package", x.found_package);
  v.if_set("is_setting", x.is_setting);
}

void fields(auto& v, MemberReport& x) {
  v.nullable("rank", x.rank);
  v.always("host", x.host);
  v.always("file", x.file);
  v.if_set("status", x.status);
  v.if_set("attempt", x.attempt);
  v.if_set("unfinished", x.is_unfinished);
}

void fields(auto& v, GroupReport& x) {
  v.always("label", x.label);
  v.always("is_odd", x.is_odd);
  v.always("differences", x.differences);
  v.always("members", x.members);
}

void fields(auto& v, PythonReport& x) {
  v.always("interpreter", x.interpreter);
  v.nullable("version", x.version);
  v.always("path", x.path);
  v.always("suffixes", x.suffixes);
}

void fields(auto& v, EnvironmentReport& x) {
  v.always("interpreter", x.interpreter);
  v.nullable("version", x.version);
  v.nullable("torch", x.torch);
  v.always("errors", x.errors);
  v.always("warnings", x.warnings);
  v.if_set("unchecked", x.is_unchecked);
}

void fields(auto& v, Report& x) {
  v.if_set("ldproof_version", x.ldproof_version);
  v.always("command", x.command);
  v.if_set("argv", x.argv);
  v.if_set("status", x.status);
  v.always("host", x.host);
  v.if_set("distribution", x.distribution);
  v.nullable("rank", x.rank);
  v.if_set("world_size", x.world_size);
  v.if_set("job", x.job);
  v.if_set("driver", x.driver);
  v.if_set("python", x.python);
  v.if_set("stack", x.stack);
  v.if_set("root", x.root);
  v.always("summary", x.summary);
  v.if_set("unfinished", x.is_unfinished);
  v.if_set("unreadable", x.unreadable);
  v.if_set("link_failed", x.link_failed);
  v.always("findings", x.findings);
  v.nullable("plan", x.plan);
  v.if_set("environments", x.environments);
  v.if_set("versions", x.versions);
  v.if_set("groups", x.groups);
  v.if_set("absent_ranks", x.absent_ranks);
  v.always("processes", x.processes);
}

}  // namespace ldproof
