#pragma once
#include <cstdlib>
namespace isoctx::detail {
inline int tune(const char* name, int fallback) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::atoi(text) : fallback;
}
}  // namespace isoctx::detail
