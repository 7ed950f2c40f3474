#pragma once

#include <algorithm>
#include <isoctx/error.hpp>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "results/document.hpp"
#include "results/result.hpp"
#include "system/files.hpp"

namespace isoctx::tools {

/// An option that names a file to write. One that cannot be written is refused before any work is done.
[[nodiscard]] inline Option output_option(const char* name, const char* help, std::string& path) {
  return {name, "FILE", help, [&path](const std::string& text) {
            require_writable(text);
            path = text;
          }};
}

/// The files that a result goes to. A path is empty unless it was asked for.
struct Outputs {
  std::string json;
  std::string csv;
  std::string html;

  void add_options(std::vector<Option>& options) {
    options.push_back(output_option("--json", "Save the result, for scripts and for isoctx report", json));
    options.push_back(output_option("--csv", "Write the result for a spreadsheet", csv));
    options.push_back(output_option("--html", "Write one offline page with charts", html));
  }

  /// Throws InvalidArgument if one of these files would replace another, or one of `inputs`.
  void require_apart_from(std::vector<std::string> inputs) const {
    for (const std::string& output : {json, csv, html}) {
      if (std::ranges::any_of(inputs,
                              [&](const std::string& other) { return would_replace(output, other); })) {
        throw InvalidArgument{output + " is named twice; give each result a file of its own"};
      }
      inputs.push_back(output);
    }
  }

  void write(const Result& result) const {
    if (!json.empty()) write_whole(json, to_json(result));
    if (!csv.empty()) write_whole(csv, to_csv(result));
    if (!html.empty()) write_whole(html, to_html(lay_out(result)));
  }
};

}  // namespace isoctx::tools
