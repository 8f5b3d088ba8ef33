// Which files the import of a package loads, worked out from its sources.
#pragma once

#include "imports/python_source.h"
#include "system/file_system.h"

namespace ldproof {

// A module's path without its suffix; for an __init__ file, its folder.
std::string module_stem(const std::string& file);

class ImportGraph {
 public:
  explicit ImportGraph(const FileSystem& files) : files_(files) {}

  // The folder of the top-level package that holds a file: SITE/torch for SITE/torch/lib/libc10.so.
  const std::string& top_folder(const std::string& path) const;
  // How surely its own top-level package imports an extension module; kNone if no statement does.
  Reliance reliance_on(const std::string& module) const;
  // The same for kAtImport alone, which reads a small part of a large package.
  bool is_loaded_at_import(const std::string& module) const;
  // What importing `stem`, which is `top` or a module in it, goes on to import without waiting for a call.
  struct Reach {
    std::set<std::string> modules;  // paths without their suffixes
    std::set<std::string> outer;    // the top-level names that it cannot do without
  };
  Reach reach_of(const std::string& top, const std::string& stem) const;
  // Whether any statement of a package imports another top-level package.
  bool imports(const std::string& top, const std::string& name) const;
  // Whether the package's own top modules, where it sets up its libraries, hold the text anywhere.
  bool mentions_at_top(const std::string& top, std::string_view text) const;
  // Whether a string in any of its modules holds the name of a library.
  bool names_library(const std::string& top, std::string_view name) const;

 private:
  using Reliances = std::map<std::string, Reliance>;  // by a module's path without its suffix
  struct Module {
    Reliances inner;
    Strings outer;  // top-level names
    Strings outer_at_import;
    std::string libraries;  // the strings that may name one, a line each
  };
  struct WholePackage {
    Reliances modules;
    std::set<std::string> outer;
    std::string libraries;
  };

  const Module& module_at(const std::string& top, const std::string& stem) const;
  void follow(const std::string& top, const std::string& stem, Reliance reliance, Reliance weakest,
              Reliances& reached) const;
  const WholePackage& whole(const std::string& top) const;

  const FileSystem& files_;
  Memo<std::string, std::string> top_folders_, top_texts_;
  Memo<std::string, Module> modules_;
  Memo<std::string, Reliances> at_import_;
  Memo<std::string, WholePackage> packages_;
};

}  // namespace ldproof
