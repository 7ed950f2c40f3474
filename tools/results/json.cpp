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

Result load_result(const Json& json) {
  if (!json.contains("schema")) throw InvalidArgument{"it has no \"schema\""};
  if (const int found = json.at("schema").get<int>(); found != schema) {
    throw InvalidArgument{fmt::format("it has schema {}, and this release reads schema {}", found, schema)};
  }
  Result result{.provenance = load<Provenance>(json)};
  if (json.contains("input"))
    result.input = load<Input>(json.at("input"), {"rows", "cols", "entries", "norm"});
  if (json.contains("cells")) {
    for (const Json& cell : json.at("cells")) {
      result.cells.push_back(load<Cell>(cell, {"workload", "model", "threads", "seconds", "correct"}));
    }
  } else if (json.contains("rows")) {
    for (const Json& row : json.at("rows")) {
      result.rows.push_back(load<Score>(row, {"id", "ours", "baseline", "unit", "ratio", "correct"}));
    }
  } else {
    throw InvalidArgument{R"(it has neither "cells" nor "rows")"};
  }
  return result;
}

}  // namespace

std::string to_json(const Result& result) {
  Json json = save(result.provenance, {{"schema", schema}});
  if (result.input) json["input"] = save(*result.input);
  Json& list = json[result.rows.empty() ? "cells" : "rows"] = Json::array();
  for (const Cell& cell : result.cells) list.push_back(save(cell));
  for (const Score& row : result.rows) list.push_back(save(row));
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

Result from_json(const std::string& text, const std::string& source) {
  const auto refusal = [&](std::string_view cause) {
    return InvalidArgument{
        fmt::format("{} is not a result of isoctx compare or isoctx-bench: {}", source, cause)};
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
