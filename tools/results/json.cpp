#include <fmt/format.h>

#include <isoctx/error.hpp>
#include <nlohmann/json.hpp>
#include <string_view>

#include "results/result.hpp"

namespace isoctx::tools {
namespace {

using Json = nlohmann::ordered_json;

constexpr int schema = 1;

template <class T>
Json encode(const T& value) {
  return value;
}

template <class T>
Json encode(const std::optional<T>& value) {
  return value ? Json(*value) : Json{};
}

template <class T>
void decode(const Json& json, T& value) {
  json.get_to(value);
}

void decode(const Json& json, std::int64_t& value) {
  if (json.is_number_float()) throw InvalidArgument{json.dump() + " is not a whole number"};
  json.get_to(value);
}

template <class T>
void decode(const Json& json, std::optional<T>& value) {
  decode(json, value.emplace());
}

template <class Record>
Json save(const Record& record, Json object = Json::object()) {
  for_each_field(record, [&](const char* key, const auto& member) { object[key] = encode(member); });
  return object;
}

template <class Record>
Record load(const Json& object, std::initializer_list<const char*> required = {}) {
  for (const char* key : required) {
    if (!object.contains(key)) throw InvalidArgument{fmt::format("an entry lacks \"{}\"", key)};
  }
  Record record;
  for_each_field(record, [&](const char* key, auto& member) {
    if (const auto found = object.find(key); found != object.end() && !found->is_null())
      decode(*found, member);
  });
  return record;
}

template <class Record>
Json save_all(const std::vector<Record>& records) {
  Json list = Json::array();
  for (const Record& record : records) list.push_back(save(record));
  return list;
}

template <class Record>
std::vector<Record> load_all(const Json& list, std::initializer_list<const char*> required) {
  if (!list.is_array()) throw InvalidArgument{"its entries are not in a list"};
  std::vector<Record> records;
  for (const Json& object : list) records.push_back(load<Record>(object, required));
  return records;
}

Result load_result(const Json& json) {
  if (!json.contains("schema")) throw InvalidArgument{"it has no \"schema\""};
  if (const Json& found = json.at("schema"); found != schema) {
    throw InvalidArgument{
        fmt::format("it has schema {}, and this release reads schema {}", found.dump(), schema)};
  }
  Result result{.provenance = load<Provenance>(json)};
  if (json.contains("input"))
    result.input = load<Input>(json.at("input"), {"rows", "cols", "entries", "norm"});
  if (json.contains("cells")) {
    result.cells = load_all<Cell>(json.at("cells"), {"workload", "model", "threads", "seconds", "correct"});
  } else if (json.contains("rows")) {
    result.rows = load_all<Score>(json.at("rows"), {"id", "ours", "baseline", "unit", "ratio", "correct"});
  } else if (json.contains("findings")) {
    result.audit = load<Audit>(json, {"recommended_model"});
    result.audit->findings = load_all<Finding>(json.at("findings"), {"kind", "symbol", "threads", "advice"});
  } else {
    throw InvalidArgument{R"(it has no "cells", "rows" or "findings")"};
  }
  return result;
}

}  // namespace

std::string to_json(const Result& result) {
  Json json = save(result.provenance, {{"schema", schema}});
  if (result.input) json["input"] = save(*result.input);
  if (result.audit) {
    json = save(*result.audit, std::move(json));
    json["findings"] = save_all(result.audit->findings);
  } else if (result.rows.empty()) {
    json["cells"] = save_all(result.cells);
  } else {
    json["rows"] = save_all(result.rows);
  }
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Result from_json(const std::string& text, const std::string& source) {
  const auto refusal = [&](std::string_view cause) {
    return InvalidArgument{fmt::format("{} is not a result that isoctx saved: {}", source, cause)};
  };
  // Copying a value recurses, so nesting without bound would overflow the stack.
  const auto shallow = [](int depth, Json::parse_event_t /*event*/, Json& /*value*/) {
    return depth < 32 ? true : throw InvalidArgument{"it is nested too deeply"};
  };
  try {
    return load_result(Json::parse(text, shallow));
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();  // Begins with a code in brackets.
    throw refusal(message.substr(message.find(' ') + 1));
  } catch (const InvalidArgument& error) {
    throw refusal(error.what());
  }
}

}  // namespace isoctx::tools
