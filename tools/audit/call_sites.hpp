#pragma once

#include <string>

#include "audit/journal.hpp"

namespace isoctx::audit {

/// The innermost frame that is the program's own: its function and, with debug information, its file and
/// line. For a stripped program, or without addr2line, the offsets of the innermost few.
[[nodiscard]] std::string describe(const Site& site);

}  // namespace isoctx::audit
