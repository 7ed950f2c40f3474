#include "cli/outputs.hpp"

#include <algorithm>
#include <exception>
#include <isoctx/error.hpp>

#include "results/document.hpp"
#include "system/files.hpp"

namespace isoctx::tools {
namespace {

Option output_option(const char* name, const char* help, std::string& path) {
  return {name, "FILE", help, [&path](const std::string& text) {
            if (text.starts_with('-')) {
              throw InvalidArgument{text + " looks like an option; name a file, or /dev/stdout"};
            }
            require_writable(text);
            path = text;
          }};
}

}  // namespace

void Outputs::add_options(std::vector<Option>& options) {
  options.push_back(output_option("--json", "Save the result, for scripts and for isoctx report", json));
  options.push_back(output_option("--csv", "Write the result for a spreadsheet", csv));
  options.push_back(output_option("--html", "Write one offline page with charts", html));
}

void Outputs::require_apart_from(std::vector<std::string> inputs) const {
  for (const std::string& output : {json, csv, html}) {
    if (std::ranges::any_of(inputs, [&](const std::string& other) { return would_replace(output, other); })) {
      throw InvalidArgument{output + " is an input or another result; give each result a file of its own"};
    }
    inputs.push_back(output);
  }
}

std::FILE* Outputs::console() const {
  return is_standard_output(json) || is_standard_output(csv) || is_standard_output(html) ? stderr : stdout;
}

void Outputs::write(const Result& result, const std::function<void()>& show) const {
  std::exception_ptr failure;
  const auto attempt = [&](const std::string& path, const auto& text) {
    try {
      if (!path.empty()) write_whole(path, text());
    } catch (const Error&) {
      if (!failure) failure = std::current_exception();
    }
  };
  attempt(json, [&] { return to_json(result); });
  attempt(csv, [&] { return to_csv(result); });
  attempt(html, [&] { return to_html(lay_out(result)); });
  if (show) show();
  if (failure) std::rethrow_exception(failure);
}

}  // namespace isoctx::tools
