#pragma once

#include <gmock/gmock.h>

#include <cstdlib>
#include <string>

#include "support/process.hpp"

namespace isoctx::test {

/// Runs a shell command in the folder of the programs that know nothing of isoctx. ISOCTX_LEGACY_PROGRAMS
/// names another, such as that of a build with another toolkit.
inline Outcome there(const std::string& command) {
  const char* other = std::getenv("ISOCTX_LEGACY_PROGRAMS");
  const std::filesystem::path folder = other != nullptr ? other : program_folder() / "legacy";
  return shell("cd '" + folder.string() + "'; " + command);
}

/// Matches an Outcome with this status whose output holds every one of `parts`.
auto ends(int status, const auto&... parts) {
  return testing::AllOf(testing::Field(&Outcome::status, status),
                        testing::Field(&Outcome::output, testing::HasSubstr(parts))...);
}

inline auto says_nothing_of(const std::string& part) {
  return testing::Field(&Outcome::output, testing::Not(testing::HasSubstr(part)));
}

/// Every scenario was right, and isoctx had nothing to say.
inline auto is_right() { return testing::AllOf(ends(0, ": right"), says_nothing_of("isoctx")); }

}  // namespace isoctx::test
