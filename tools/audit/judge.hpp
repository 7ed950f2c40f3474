#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "audit/journal.hpp"
#include "results/result.hpp"

namespace isoctx::audit {

/// What the observations of one run come to.
struct Verdict {
  std::vector<tools::Finding> findings;
  std::vector<std::string> unseen;
  std::string model;
  std::vector<std::string> options;  ///< What `isoctx run` needs beside the model.
};

using DescribeSite = std::function<std::string(const Site&)>;

[[nodiscard]] Verdict judge(std::span<const Observation> observations, double seconds,
                            const DescribeSite& describe);

}  // namespace isoctx::audit
