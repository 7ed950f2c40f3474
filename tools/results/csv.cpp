#include <fmt/format.h>

#include <string_view>

#include "results/result.hpp"

namespace isoctx::tools {
namespace {

/// Quoted, and with an apostrophe before what a spreadsheet would run as a formula.
std::string csv_field(const std::string& text) {
  std::string field = text.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

std::string csv_field(const std::map<std::string, std::string>& settings) {
  std::string text;
  for (const auto& [name, value] : settings)
    text += fmt::format("{}{}={}", text.empty() ? "" : "; ", name, value);
  return csv_field(text);
}

template <class T>
std::string csv_field(const T& value) {
  return fmt::format("{}", value);
}

template <class T>
std::string csv_field(const std::optional<T>& value) {
  return value ? csv_field(*value) : "";
}

template <class T>
std::string csv_field(const std::vector<T>& list) {
  return csv_field(fmt::to_string(fmt::join(list, "; ")));
}

template <class Record>
std::string csv_table(const std::vector<Record>& records, const auto&... common) {
  const auto line = [&](const Record& record, auto show) {
    std::vector<std::string> fields;
    const auto add = [&](const char* key, const auto& member) { fields.push_back(show(key, member)); };
    for_each_field(record, add);
    (for_each_field(common, add), ...);
    return fmt::format("{}\r\n", fmt::join(fields, ","));
  };
  std::string text = line(Record{}, [](const char* key, const auto& /*member*/) { return std::string{key}; });
  for (const Record& record : records) {
    text += line(record, [](const char* /*key*/, const auto& member) { return csv_field(member); });
  }
  return text;
}

}  // namespace

std::string to_csv(const Result& result) {
  if (const auto& audit = result.audit) {  // With no findings, an empty one carries the recommendation.
    return csv_table(audit->findings.empty() ? std::vector<Finding>(1) : audit->findings, *audit,
                     result.provenance);
  }
  if (result.input) return csv_table(result.cells, result.provenance, *result.input);
  return result.rows.empty() ? csv_table(result.cells, result.provenance)
                             : csv_table(result.rows, result.provenance);
}

}  // namespace isoctx::tools
