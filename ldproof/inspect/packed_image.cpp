#include "inspect/packed_image.h"

#include <fmt/core.h>
#include <zlib.h>

#include <cstring>

#include "base/error.h"
#include "base/path.h"
#include "system/file_system.h"

namespace ldproof {
namespace {

enum class Packing : uint8_t { kNone, kOciLayout, kSavedFolder, kSavedImage, kTarball, kSquashfs, kSif };

// The name of the first member that is more than "."; nullopt for what is no tar archive, plain or in gzip.
std::optional<std::string> first_tar_member(const std::string& path) {
  constexpr size_t kBlock = 512, kTypeAt = 156, kMagicAt = 257, kNameSize = 100, kMostBlocks = 16;
  std::string head(kBlock * kMostBlocks, '\0');
  std::unique_ptr<gzFile_s, int (*)(gzFile)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file || gzread(file.get(), head.data(), head.size()) <= 0) return std::nullopt;
  std::optional<std::string> name;
  for (size_t at = 0; at < head.size() && (!at || (name && name->empty())); at += kBlock) {
    if (head.compare(at + kMagicAt, 5, "ustar") != 0) continue;
    if (!at) name.emplace();
    // These only describe the next member.
    if (contains("xgL", head.substr(at + kTypeAt, 1))) continue;
    std::string field(&head[at], strnlen(&head[at], kNameSize));
    name = field.substr(std::min(field.find_first_not_of("./"), field.size()));
  }
  return name;
}

Packing packing_of(const std::string& path) {
  FileSystem files;
  if (files.is_folder(path)) {
    if (files.is_file(path + "/oci-layout")) return Packing::kOciLayout;
    bool is_saved = contains(files.head(path + "/manifest.json", 4096), "\"RepoTags\"");
    return is_saved ? Packing::kSavedFolder : Packing::kNone;
  }
  std::string head = files.head(path, 48);
  if (head.size() < 48 || head.starts_with("\177ELF")) return Packing::kNone;
  if (head.starts_with("hsqs")) return Packing::kSquashfs;
  if (head.substr(32).starts_with("SIF_MAGIC")) return Packing::kSif;
  if (std::optional<std::string> member = first_tar_member(path)) {
    constexpr size_t kDigestLength = 64;
    bool is_image = any_glob_matches(
                        "blobs blobs/* oci-layout index.json manifest.json repositories sha256:*", *member) ||
                    std::min(member->find_first_not_of("0123456789abcdef"), member->size()) == kDigestLength;
    return is_image ? Packing::kSavedImage : Packing::kTarball;
  }
  return any_glob_matches("*.tar.xz *.tar.zst *.tar.bz2", path) ? Packing::kTarball : Packing::kNone;
}

}  // namespace

void refuse_packed_image(const std::string& path) {
  Packing packing = packing_of(path);
  if (packing == Packing::kNone) return;
  std::string image = shell_quote(as_operand(path));
  std::string mount = FileSystem().realpath("/proc/self/exe") + ":/ldproof:ro";
  std::string run = fmt::format("run --rm -v {} --entrypoint /ldproof", shell_quote(mount));
  std::string loaded = "| sed -n '$s/^Loaded image[^:]*: //p')\"";
  std::string kind, line;
  switch (packing) {
    case Packing::kOciLayout:
      kind = "an OCI image layout";
      line = fmt::format("podman {} {}", run, shell_quote("oci:" + path));
      break;
    case Packing::kSavedFolder:
      kind = "the layers of a `docker save` archive";
      line = fmt::format("docker {} \"$(tar -C {} -c . | docker load -q {}", run, image, loaded);
      break;
    case Packing::kSavedImage:
      kind = "a container image, as `docker save` writes it";
      line = fmt::format("docker {} \"$(docker load -q -i {} {}", run, image, loaded);
      break;
    case Packing::kTarball:
      kind = "a tar archive, such as an exported container";
      line = fmt::format("docker {} \"$(docker import {})\"", run, image);
      break;
    default:
      kind = packing == Packing::kSif ? "an Apptainer image (SIF)" : "a squashfs image";
      // Apptainer otherwise mounts this machine's home and /tmp, and passes its variables on.
      line = fmt::format("apptainer exec --containall --bind {} {} /ldproof", shell_quote(mount), image);
  }
  throw InputError(fmt::format(
      "`{}` is {}, which ldproof does not unpack; unpack it for --root, or run ldproof inside it: {} check /",
      path, kind, line));
}

}  // namespace ldproof
