#pragma once

#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "results/result.hpp"

namespace isoctx::tools {

/// The files that a result goes to. A path is empty unless it was asked for.
struct Outputs {
  std::string json;
  std::string csv;
  std::string html;

  /// Those refuse a file that cannot be written, before any work is done.
  void add_options(std::vector<Option>& options);

  /// Throws InvalidArgument if one of these files would replace another, or one of `inputs`.
  void require_apart_from(std::vector<std::string> inputs) const;

  /// Where tables go: standard output, unless a result does.
  [[nodiscard]] std::FILE* console() const;

  /// Writes each file that it can and calls `show`. Only then does it throw the first failure.
  void write(const Result& result, const std::function<void()>& show = {}) const;
};

}  // namespace isoctx::tools
