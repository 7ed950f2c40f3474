#include <fmt/format.h>

#include <algorithm>
#include <isoctx/error.hpp>

#include "results/document.hpp"
#include "results/measurement.hpp"

namespace isoctx::tools {
namespace {

/// A cell, row or finding, as far as two results can be set side by side.
struct Entry {
  std::string name;
  std::string problem;
  std::string unit;
  std::optional<double> value;
  std::optional<double> spread;
  std::optional<std::int64_t> device_bytes;
  std::optional<bool> correct;
};

std::vector<Entry> entries_of(const Result& result) {
  std::vector<Entry> entries;
  entries.reserve(result.cells.size() + result.rows.size());
  for (const Cell& cell : result.cells) {
    const auto threads = cell.threads == 0 ? "" : fmt::format(" x{}", cell.threads);
    entries.push_back({fmt::format("{} {}{}", cell.workload, cell.model, threads), cell.problem, "s",
                       cell.seconds, cell.spread, cell.device_bytes, cell.correct});
  }
  for (const Score& row : result.rows) {
    entries.push_back({row.id, {}, row.unit, row.ours, row.ours_spread, {}, row.correct});
  }
  return entries;
}

Text side(const Entry* entry) {
  if (entry == nullptr) return {"-"};
  Text text = check_mark(entry->correct, entry->value.has_value());
  if (entry->value) text.text += " " + quantity(*entry->value, entry->spread, entry->unit);
  return text;
}

Text change(const Entry* a, const Entry* b) {
  if (a == nullptr || b == nullptr) return {a == nullptr ? "only in B" : "only in A", Tone::faint};
  if (a->problem != b->problem || a->unit != b->unit) return {"not comparable: another problem", Tone::faint};
  if (a->correct == false && b->correct == true) return {"now right", Tone::good};
  if (a->correct == true && b->correct == false) return {"no longer right", Tone::bad};
  const Measurement before{a->value.value_or(0), a->spread.value_or(0)};
  const Measurement after{b->value.value_or(0), b->spread.value_or(0)};
  if (before.median <= 0 || after.median <= 0) return {};
  if (a->correct == false || b->correct == false) return {"not comparable: wrong", Tone::faint};
  if (!a->spread || !b->spread) return {"one run cannot tell", Tone::faint};
  if (!distinct(before, after)) return {"noise", Tone::faint};
  const bool better = (after.median > before.median) == (a->unit == "1/s");
  const double factor = std::max(after.median / before.median, before.median / after.median);
  return {fmt::format("{} times {}", rounded(factor), better ? "better" : "worse"),
          better ? Tone::good : Tone::bad};
}

std::string from_to(const std::string& before, const std::string& after) {
  return before == after ? before : before + " -> " + after;
}

Text memory_change(const Entry* a, const Entry* b) {
  if (a == nullptr || b == nullptr || !a->device_bytes || !b->device_bytes) return {};
  return {from_to(quantity(static_cast<double>(*a->device_bytes), "B"),
                  quantity(static_cast<double>(*b->device_bytes), "B"))};
}

/// Calls `visit` with pointers to the elements of equal key; one is null if that list has none.
template <class T>
void pair_up(const std::vector<T>& a, const std::vector<T>& b, std::string T::* key, auto visit) {
  const auto twin = [&](const std::vector<T>& list, const T& element) -> const T* {
    const auto found = std::ranges::find(list, element.*key, key);
    return found == list.end() ? nullptr : &*found;
  };
  for (const T& element : a) visit(element.*key, &element, twin(b, element));
  for (const T& element : b) {
    if (twin(a, element) == nullptr) visit(element.*key, nullptr, &element);
  }
}

Section figure_changes(const Result& a, const Result& b) {
  Section section{.columns = {{}, {"A", true}, {"B", true}, {"change"}}};
  const bool with_memory = a.rows.empty();
  if (with_memory) section.columns.push_back({"GPU memory", true});
  pair_up(entries_of(a), entries_of(b), &Entry::name,
          [&](const std::string& name, const Entry* x, const Entry* y) {
            section.lines.push_back({{name}, side(x), side(y), change(x, y)});
            if (with_memory) section.lines.back().push_back(memory_change(x, y));
          });
  return section;
}

Section audit_changes(const Audit& a, const Audit& b) {
  const auto named = [](const Audit& audit) {
    std::vector<Entry> entries(audit.findings.size());
    std::ranges::transform(audit.findings, entries.begin(),
                           [](const Finding& finding) { return Entry{finding.name()}; });
    return entries;
  };
  Section section{
      .columns = {{"finding"}, {"change"}},
      .notes = {{"Recommended model: " + from_to(a.recommended_model, b.recommended_model), Tone::strong}}};
  pair_up(named(a), named(b), &Entry::name, [&](const std::string& name, const Entry* x, const Entry* y) {
    section.lines.push_back({{name},
                             x == nullptr   ? Text{"new", Tone::bad}
                             : y == nullptr ? Text{"gone", Tone::good}
                                            : Text{"still there"}});
  });
  return section;
}

}  // namespace

Document lay_out_changes(const Result& a, const Result& b) {
  if (a.maker() != b.maker()) {
    throw InvalidArgument{fmt::format("one result is from {} and the other from {}", a.maker(), b.maker())};
  }
  using Fact = Facts::value_type;
  Document document{.sections = {a.audit ? audit_changes(*a.audit, *b.audit) : figure_changes(a, b)}};
  document.sections.front().title = "From A to B";
  pair_up(facts_of(a), facts_of(b), &Fact::first, [&](const std::string& name, const Fact* x, const Fact* y) {
    document.facts.emplace_back(
        name, from_to(x != nullptr ? x->second : "none", y != nullptr ? y->second : "none"));
  });
  return document;
}

}  // namespace isoctx::tools
