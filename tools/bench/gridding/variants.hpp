#pragma once
#include <fmt/core.h>
#include <sstream>
#include "bench/timing.hpp"
namespace isoctx::bench {
inline std::string variants(const char* list, Workspace& gpu, const std::function<void()>& run, double scale,
                            double seconds = 0.002) {
  std::string text, set;
  for (std::istringstream all{getenv(list) ? getenv(list) : ""}; all >> set;) {
    const auto each = [&](bool on) {
      std::string one;
      for (std::istringstream parts{set}; std::getline(parts, one, ',');) {
        const std::string key = one.substr(0, one.find('='));
        on ? setenv(key.c_str(), one.substr(one.find('=') + 1).c_str(), 1) : unsetenv(key.c_str());
      }
    };
    each(true);
    const auto best = time_stream_or_graph(gpu, {.run = run, .effort = {5, 15, seconds}});
    text += fmt::format(" {}:{:.2f}{}", set, best.seconds.median * 1e6 * scale, best.form[0]);
    each(false);
  }
  if (!text.empty()) fmt::print("   V{}\n", text);
  return text;
}
}  // namespace isoctx::bench
