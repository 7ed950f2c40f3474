#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "results/document.hpp"
#include "results/measurement.hpp"

namespace isoctx::tools {
namespace {

Measurement time_of(const Cell& cell) { return {cell.seconds.value_or(0), cell.spread.value_or(0)}; }

/// The different values of one member, in the order of their first appearance.
template <class T>
std::vector<T> axis(std::span<const Cell> cells, T Cell::* member) {
  std::vector<T> values;
  for (const Cell& cell : cells) {
    if (std::ranges::find(values, cell.*member) == values.end()) values.push_back(cell.*member);
  }
  return values;
}

/// The cells of one workload, by thread count and model. Those that are missing count as skipped.
struct Grid {
  explicit Grid(std::span<const Cell> all)
      : models{axis(all, &Cell::model)}, threads{axis(all, &Cell::threads)}, cells(threads.size()) {
    std::ranges::sort(threads);
    for (std::size_t i = 0; i < threads.size(); ++i) {
      for (const std::string& model : models) {
        const auto found = std::ranges::find_if(
            all, [&](const Cell& c) { return c.model == model && c.threads == threads[i]; });
        cells[i].push_back(found == all.end() ? Cell{.model = model} : *found);
      }
    }
  }

  std::vector<std::string> models;
  std::vector<std::int64_t> threads;
  std::vector<std::vector<Cell>> cells;
};

std::string with_threads(std::int64_t threads) {
  return threads == 0 ? "" : fmt::format(" with {} thread{}", threads, threads == 1 ? "" : "s");
}

void add_lines(Section& section, std::span<const Cell> rivals, std::int64_t threads) {
  const auto start = [&](const char* label, const std::string& lead = {}) -> Line& {
    Line& line = section.lines.emplace_back();
    if (threads != 0) line.push_back({lead, Tone::strong});
    line.push_back({label, Tone::faint});
    return line;
  };
  const auto add_figures = [&](const char* label, auto member, const char* unit) {
    if (std::ranges::none_of(rivals, [&](const Cell& cell) { return (cell.*member).has_value(); })) return;
    Line& line = start(label);
    for (const Cell& cell : rivals) {
      line.push_back({cell.*member ? quantity(static_cast<double>(*(cell.*member)), unit) : "-"});
    }
  };

  Line& times = start(threads == 0 ? "time" : "steady time", std::to_string(threads));
  for (const Cell& cell : rivals) {
    Text text = check_mark(cell.correct, cell.seconds.has_value());
    if (cell.seconds) text.text += " " + quantity(*cell.seconds, cell.spread, "s");
    times.push_back(text);
    if (cell.note.empty()) continue;
    section.notes.push_back({fmt::format("{}{}: {}", cell.model, with_threads(threads), cell.note),
                             cell.correct == false ? Tone::bad : Tone::faint});
  }
  add_figures("set-up", &Cell::setup_seconds, "s");
  add_figures("CPU time", &Cell::cpu_seconds, "s");
  add_figures("GPU memory", &Cell::device_bytes, "B");
  if (rivals.size() > 1) start("fastest").push_back({verdict(rivals), Tone::strong});
}

std::vector<Chart> charts_of(const Grid& grid, const std::string& item_name) {
  const bool program = grid.threads.back() == 0;
  Chart speed{.title = program ? "Time" : fmt::format("Throughput ({}) against threads", item_name),
              .unit = program ? "s" : "1/s"};
  Chart memory{.title = "Peak GPU memory" + with_threads(grid.threads.back()), .unit = "B"};
  for (std::size_t i = 0; !program && i < grid.threads.size(); ++i) {
    speed.stations.push_back(std::to_string(grid.threads[i]));
  }
  for (std::size_t m = 0; m < grid.models.size(); ++m) {
    Chart::Series series{.name = grid.models[m]};
    for (const auto& rivals : grid.cells) {
      const Cell& cell = rivals[m];
      auto& value = series.values.emplace_back();
      if (cell.correct != true || time_of(cell).median <= 0) continue;
      value = program ? *cell.seconds : static_cast<double>(cell.items) / *cell.seconds;
    }
    speed.series.push_back(std::move(series));
    if (const auto bytes = grid.cells.back()[m].device_bytes) {
      memory.series.push_back({grid.models[m], {static_cast<double>(*bytes)}});
    }
  }
  return {speed, memory};
}

Section workload_section(std::span<const Cell> cells_of_one_workload) {
  const Grid grid{cells_of_one_workload};
  const Cell& first = cells_of_one_workload.front();
  Section section{.title = first.problem.empty() ? first.workload : first.workload + ": " + first.problem,
                  .charts = charts_of(grid, first.item_name)};
  if (grid.threads.back() != 0) section.columns.push_back({"threads", true});
  section.columns.emplace_back();
  for (const std::string& model : grid.models) section.columns.push_back({model, true});
  for (std::size_t i = 0; i < grid.threads.size(); ++i) add_lines(section, grid.cells[i], grid.threads[i]);
  return section;
}

}  // namespace

std::string verdict(std::span<const Cell> rivals) {
  std::vector<Cell> right;
  std::ranges::copy_if(rivals, std::back_inserter(right),
                       [](const Cell& cell) { return cell.correct == true && cell.seconds; });
  if (right.empty()) return "none is right";
  const Cell& best = *std::ranges::min_element(right, {}, &Cell::seconds);
  if (right.size() == 1) return best.model + ", the only right one";
  if (!best.spread) return best.model + ", in a single run, which cannot tell a difference from noise";

  std::vector<std::string> level;
  const Cell* next = nullptr;
  for (const Cell& cell : right) {
    if (!distinct(time_of(cell), time_of(best))) {
      level.push_back(cell.model);
    } else if (next == nullptr || cell.seconds < next->seconds) {
      next = &cell;
    }
  }
  const std::string winners = fmt::to_string(fmt::join(level, " = "));
  if (next == nullptr) return winners + ": the difference is noise";
  return fmt::format("{}{}, {} times as fast as {}", winners, level.size() > 1 ? " within noise" : "",
                     rounded(*next->seconds / *best.seconds), next->model);
}

std::vector<Section> cell_sections(std::span<const Cell> cells) {
  std::vector<Section> sections;
  for (const std::string& workload : axis(cells, &Cell::workload)) {
    std::vector<Cell> own;
    std::ranges::copy_if(cells, std::back_inserter(own),
                         [&](const Cell& cell) { return cell.workload == workload; });
    sections.push_back(workload_section(own));
  }
  return sections;
}

}  // namespace isoctx::tools
