// Which files the import of a package loads, worked out from its sources.
#pragma once

#include "imports/python_source.h"
#include "system/file_system.h"

namespace ldproof {

class ImportGraph {
 public:
  explicit ImportGraph(const FileSystem& files) : files_(files) {}

  // The folder of the top-level package that holds a file: SITE/torch for SITE/torch/lib/libc10.so.
  const std::string& top_folder(const std::string& path) const;
  // How surely its own top-level package imports an extension module; kNone if no statement does.
  Reliance reliance_on(const std::string& module) const;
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
    Strings outer;          // top-level names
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
