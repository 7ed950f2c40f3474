#pragma once

// What the probe in an audited program tells the command. It is a table of fixed size in shared memory, so it
// survives a crash and does not grow on a long run. All zeros is an empty journal.

#include <array>
#include <atomic>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace isoctx::audit {

/// Names the file to map, for the program and its children.
inline constexpr const char* journal_variable = "ISOCTX_AUDIT_JOURNAL";

/// Thread 0 is the main one; the others are numbered by their first CUDA call.
inline constexpr std::size_t most_threads = 1024;
using Threads = std::bitset<most_threads>;

template <std::size_t size>
struct Name {
  std::array<char, size> characters;

  void assign(std::string_view text) { characters.at(text.copy(characters.data(), size - 1)) = '\0'; }
  [[nodiscard]] std::string_view view() const { return characters.data(); }
};

/// The innermost frames of a call that lie outside NVIDIA's shared libraries, all in one object.
struct Site {
  Name<256> object;
  std::array<std::uint64_t, 12> offsets;  ///< Ended by a zero.
};

enum class Topic : std::uint8_t {
  global,     ///< `threads` wrote it. See the other sets too.
  attribute,  ///< `threads` set a kernel attribute differently.
  handed,     ///< `threads` made or used one another's resources; `count` uses came after the maker's end.
  reset,      ///< `threads` reset the device, or lost something by it.
  stall,      ///< `threads` lost `nanoseconds` in `count` calls.
  handle,     ///< `threads` set the stream of one handle.
  churn,      ///< `count` were made in place of ones that had just been destroyed.
  idle,       ///< `count` contexts did no work.
  work,       ///< Some context did.
  managed,    ///< A `__managed__` variable.
  unseen,     ///< The symbol is a sentence.
};

/// All that one process has noticed about one topic and symbol.
struct Observation {
  Topic topic;
  Name<512> symbol;
  std::uint64_t count;
  std::uint64_t nanoseconds;
  Threads threads;
  std::array<Site, 4> sites;

  // Of a global:
  Threads clashed_by_copy;    ///< They overwrote one another's values from the host.
  Threads clashed_by_kernel;  ///< The same, through kernels.
  Threads readers;            ///< They copied it to the host.
  Threads launchers;          ///< They launched kernels of its module.
  bool set_by_copy;
};

struct Journal {
  std::atomic<std::size_t> claimed;  ///< May pass the size of the table, whose later observations are lost.
  std::array<Observation, 4096> observations;
};

}  // namespace isoctx::audit
