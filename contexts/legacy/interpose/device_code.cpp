#include "interpose/device_code.hpp"

#include <elf.h>
#include <fatbinary_section.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <cstdint>
#include <cstring>
#include <set>

namespace isoctx::hooks {
namespace {

using Bytes = std::span<const std::byte>;

constexpr std::uint32_t fat_magic = 0xBA55ED50;
constexpr std::uint32_t elf_magic = 0x464C457F;

struct FatHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t header_bytes;
  std::uint64_t payload_bytes;
};

struct FatEntry {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t header_bytes;
  std::uint64_t payload_bytes;
  std::uint32_t compressed_bytes;  ///< Zero if the payload is plain.
};

template <class T>
T read(const void* start, std::size_t offset = 0) {
  T value;
  std::memcpy(&value, static_cast<const std::byte*>(start) + offset, sizeof value);
  return value;
}

/// Thrust and libcu++ put dozens of empty function objects in device memory.
bool is_variable(const Elf64_Sym& symbol, std::string_view name) {
  constexpr unsigned cuda_object = 13;  // The type of variables in relocatable device code.
  const unsigned type = ELF64_ST_TYPE(symbol.st_info);
  return (type == STT_OBJECT || type == cuda_object) && symbol.st_shndx != SHN_UNDEF &&
         !name.starts_with('.') && !name.starts_with('$') &&
         (symbol.st_size > 1 || name.find("_INTERNAL_") == std::string_view::npos);
}

void add_globals(const std::byte* cubin, std::set<std::string>& names) {
  const auto header = read<Elf64_Ehdr>(cubin);
  const auto section = [&](std::size_t i) {
    return read<Elf64_Shdr>(cubin, header.e_shoff + i * header.e_shentsize);
  };
  for (std::size_t i = 0; i < header.e_shnum; ++i) {
    const Elf64_Shdr table = section(i);
    if (table.sh_type != SHT_SYMTAB) continue;
    const auto* strings = reinterpret_cast<const char*>(cubin + section(table.sh_link).sh_offset);
    for (std::size_t at = 0; at < table.sh_size; at += sizeof(Elf64_Sym)) {
      const auto symbol = read<Elf64_Sym>(cubin, table.sh_offset + at);
      if (is_variable(symbol, strings + symbol.st_name)) names.emplace(strings + symbol.st_name);
    }
  }
}

std::vector<const std::byte*> plain_cubins(Bytes code) {
  const auto magic = read<std::uint32_t>(code.data());
  if (magic == elf_magic) return {code.data()};
  std::vector<const std::byte*> cubins;
  if (magic != fat_magic) return cubins;
  for (std::size_t at = read<FatHeader>(code.data()).header_bytes; at < code.size();) {
    const auto entry = read<FatEntry>(code.data(), at);
    const std::byte* payload = code.data() + at + entry.header_bytes;
    if (entry.compressed_bytes == 0 && read<std::uint32_t>(payload) == elf_magic) cubins.push_back(payload);
    at += entry.header_bytes + entry.payload_bytes;
  }
  return cubins;
}

}  // namespace

Bytes bytes_of(const void* image) {
  const auto* start = static_cast<const std::byte*>(image);
  switch (read<std::uint32_t>(image)) {
    case FATBINC_MAGIC:
      return bytes_of(read<__fatBinC_Wrapper_t>(image).data);
    case fat_magic: {
      const auto header = read<FatHeader>(image);
      return {start, header.header_bytes + header.payload_bytes};
    }
    case elf_magic: {
      const auto header = read<Elf64_Ehdr>(image);  // A cubin ends with one of these two tables.
      return {start, std::max(header.e_shoff + std::size_t{header.e_shnum} * header.e_shentsize,
                              header.e_phoff + std::size_t{header.e_phnum} * header.e_phentsize)};
    }
    default:
      return {start, std::strlen(static_cast<const char*>(image)) + 1};
  }
}

std::optional<std::vector<std::string>> globals_in(const void* image) {
  const auto cubins = plain_cubins(bytes_of(image));
  if (cubins.empty()) return std::nullopt;
  std::set<std::string> names;
  for (const std::byte* cubin : cubins) add_globals(cubin, names);
  return std::vector(names.begin(), names.end());
}

std::string source_name(std::string_view linker_name) {
  // Separate compilation gives a static variable the prefix "__nv_static_<length>_<file's id>_".
  constexpr std::string_view static_prefix = "__nv_static_";
  if (linker_name.starts_with(static_prefix)) {
    char* id = nullptr;
    const std::string rest{linker_name.substr(static_prefix.size())};
    const std::size_t length = std::strtoul(rest.c_str(), &id, 10);
    if (std::strlen(id) > length + 2) return source_name(id + length + 2);
  }
  // The demangler would take a short plain name, such as "f", for a type.
  std::string name{linker_name};
  if (!name.starts_with("_Z")) return name;
  const std::string full = boost::core::demangle(name.c_str());
  return full.starts_with("_INTERNAL_") ? full.substr(full.find("::") + 2) : full;
}

}  // namespace isoctx::hooks
