#include "results/document.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <isoctx/error.hpp>

#include "results/measurement.hpp"

namespace isoctx::tools {
namespace {

using Facts = decltype(Document::facts);

Facts facts_of(const Result& result) {
  const Provenance& from = result.provenance;
  Facts facts{{"isoctx", from.version}, {"date", from.date}, {"GPU", from.device}, {"driver", from.driver}};
  if (from.mps) facts.emplace_back("MPS", "active, so the GPU is not time-sliced among isolated contexts");
  if (const auto& input = result.input) {
    facts.emplace_back("input", fmt::format("{}: {} x {}, {} entries, norm {:.12g}", input->file, input->rows,
                                            input->cols, input->entries, input->norm));
  }
  facts.insert(facts.end(), from.settings.begin(), from.settings.end());
  std::erase_if(facts, [](const auto& fact) { return fact.second.empty(); });
  return facts;
}

std::string figure(std::optional<double> value, std::optional<double> spread, const std::string& unit) {
  return value ? quantity({*value, spread.value_or(0)}, unit) : "-";
}

bool short_of_target(const Score& row) { return row.ratio && *row.ratio < row.target; }

Line score_line(const Score& row) {
  const char* separator = row.baseline_label.empty() || row.note.empty() ? "" : "; ";
  return {{row.id},
          {figure(row.ours, row.ours_spread, row.unit)},
          {figure(row.baseline, row.baseline_spread, row.unit)},
          {row.ratio ? rounded(*row.ratio) : "-", short_of_target(row) ? Tone::bad : Tone::strong},
          {fmt::format("{}{:g}", short_of_target(row) ? "< " : "", row.target)},
          check_mark(row.correct, row.ours.has_value()),
          {row.limit_share ? fmt::format("{:.0f}% {}", 100 * *row.limit_share, row.limit) : "-"},
          {row.baseline_label + separator + row.note, Tone::faint}};
}

/// A cell or a row, as far as two results can be set side by side.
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
  if (entry->value) text.text += " " + figure(entry->value, entry->spread, entry->unit);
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
  if (!distinct(before, after)) return {"noise", Tone::faint};
  const bool better = (after.median > before.median) == (a->unit == "1/s");
  const double factor = std::max(after.median / before.median, before.median / after.median);
  return {fmt::format("{} times {}", rounded(factor), better ? "better" : "worse"),
          better ? Tone::good : Tone::bad};
}

Text memory_change(const Entry* a, const Entry* b) {
  if (a == nullptr || b == nullptr || !a->device_bytes || !b->device_bytes) return {};
  const auto before = quantity(static_cast<double>(*a->device_bytes), "B");
  const auto after = quantity(static_cast<double>(*b->device_bytes), "B");
  return {before == after ? before : before + " -> " + after};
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

}  // namespace

Text check_mark(std::optional<bool> correct, bool measured) {
  if (!correct) return {"skipped", Tone::faint};
  return *correct ? Text{"✓", Tone::good} : Text{measured ? "✗ wrong" : "✗ failed", Tone::bad};
}

Section score_section(std::span<const Score> rows) {
  Section section{.columns = {{"row"},
                              {"ours", true, 18},
                              {"baseline", true, 18},
                              {"ratio", true, 5},
                              {"target", true},
                              {"check", false, 8},
                              {"of limit", true, 10},
                              {"notes"}}};
  Chart ratios{.title = "Ratio to the baseline (above 1 is better)", .unit = "x"};
  for (const Score& row : rows) {
    section.lines.push_back(score_line(row));
    if (row.correct == true) ratios.series.push_back({row.id, {row.ratio}});
  }
  const auto count = [&](auto test) { return std::ranges::count_if(rows, test); };
  section.notes.push_back(
      {fmt::format("{} at or above target, {} below, {} wrong or failed, {} skipped.",
                   count([](const Score& row) { return row.correct == true && !short_of_target(row); }),
                   count([](const Score& row) { return row.correct == true && short_of_target(row); }),
                   count([](const Score& row) { return row.correct == false; }),
                   count([](const Score& row) { return !row.correct; }))});
  section.charts.push_back(std::move(ratios));
  return section;
}

Document lay_out(const Result& result) {
  Document document{.facts = facts_of(result)};
  for (std::vector<Cell> cells = result.cells; !cells.empty();) {
    const auto others = std::ranges::stable_partition(
        cells, [workload = cells.front().workload](const Cell& cell) { return cell.workload == workload; });
    document.sections.push_back(cell_section({cells.begin(), others.begin()}));
    cells.erase(cells.begin(), others.begin());
  }
  if (!result.rows.empty()) document.sections.push_back(score_section(result.rows));
  return document;
}

Document lay_out_changes(const Result& a, const Result& b) {
  if (a.rows.empty() != b.rows.empty()) {
    throw InvalidArgument{"one result is from isoctx compare and the other from isoctx-bench"};
  }
  using Fact = Facts::value_type;
  Document document;
  pair_up(facts_of(a), facts_of(b), &Fact::first, [&](const std::string& name, const Fact* x, const Fact* y) {
    const std::string before = x != nullptr ? x->second : "none";
    const std::string after = y != nullptr ? y->second : "none";
    document.facts.emplace_back(name, before == after ? before : before + " -> " + after);
  });
  Section section{.title = "From A to B", .columns = {{}, {"A", true}, {"B", true}, {"change"}}};
  const bool with_memory = a.rows.empty();
  if (with_memory) section.columns.push_back({"GPU memory", true});
  pair_up(entries_of(a), entries_of(b), &Entry::name,
          [&](const std::string& name, const Entry* x, const Entry* y) {
            section.lines.push_back({{name}, side(x), side(y), change(x, y)});
            if (with_memory) section.lines.back().push_back(memory_change(x, y));
          });
  document.sections.push_back(std::move(section));
  return document;
}

}  // namespace isoctx::tools
