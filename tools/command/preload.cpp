#include "command/preload.hpp"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <isoctx/error.hpp>
#include <isoctx/model.hpp>
#include <sstream>

#include "system/files.hpp"

namespace isoctx::tools {
namespace {

namespace fs = std::filesystem;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

void append(const char* name, const std::string& entry) {
  const std::string old = variable(name);
  setenv(name, (old.empty() ? entry : old + ':' + entry).c_str(), 1);
}

/// Whether the kernel will start it in the secure mode in which the loader ignores LD_PRELOAD.
bool gains_privileges(const fs::path& file) {
  struct stat facts{};
  stat(file.c_str(), &facts);
  return ((facts.st_mode & S_ISUID) != 0 && facts.st_uid != getuid()) ||
         ((facts.st_mode & S_ISGID) != 0 && facts.st_gid != getgid()) ||
         (getuid() != 0 && getxattr(file.c_str(), "security.capability", nullptr, 0) > 0);
}

template <class T>
T read_at(std::istream& file, std::size_t offset) {
  T value{};
  file.seekg(static_cast<std::streamoff>(offset)).read(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

/// Empty if all is well, as it is for a script.
std::string_view obstacle(const fs::path& path) {
  if (gains_privileges(path)) return "gains privileges when it starts; run a copy that does not";
  std::ifstream file{path, std::ios::binary};
  const auto header = read_at<Elf64_Ehdr>(file, 0);
  if (std::string_view{reinterpret_cast<const char*>(header.e_ident), SELFMAG} != ELFMAG) return {};
  if (header.e_machine != EM_X86_64) return "is not an x86-64 program; build it again as one";
  for (std::size_t i = 0; i < header.e_phnum; ++i) {
    if (read_at<Elf64_Phdr>(file, header.e_phoff + i * header.e_phentsize).p_type == PT_INTERP) return {};
  }
  return "is linked statically; link it without -static or, if it only starts the CUDA program, name that "
         "one";
}

}  // namespace

void require_preloadable(const std::string& program) {
  if (const std::string_view reason = obstacle(find_program(program)); !reason.empty()) {
    throw InvalidArgument{fmt::format("the hooks cannot be loaded into '{}', which {}", program, reason)};
  }
}

void withdraw_preloads() {
  std::istringstream entries{variable("LD_PRELOAD")};
  unsetenv("LD_PRELOAD");
  for (std::string entry; std::getline(entries, entry, ':');) {
    if (!fs::path{entry}.filename().string().starts_with("libisoctx_")) append("LD_PRELOAD", entry);
  }
}

void preload(std::string_view library_name) {
  Dl_info ours{};
  dladdr(reinterpret_cast<const void*>(&default_model), &ours);
  const fs::path folder = fs::canonical(ours.dli_fname).parent_path();
  const fs::path library = folder / fmt::format("lib{}.so", library_name);
  if (!fs::exists(library)) throw Error{fmt::format("{} is missing; install isoctx again", library.string())};
  if (folder.string().find_first_of(":;") != std::string::npos) {
    throw Error{fmt::format("the loader cannot preload from {}; move isoctx to a path without : or ;",
                            folder.string())};
  }
  // Spaces separate the entries of LD_PRELOAD, but not those of the search path.
  const bool by_search = folder.string().find(' ') != std::string::npos;
  if (by_search) append("LD_LIBRARY_PATH", folder);
  append("LD_PRELOAD", by_search ? library.filename() : library);
}

}  // namespace isoctx::tools
