#pragma once

// The one model behind the terminal's tables, JSON, CSV and HTML. docs/command.md describes each field.

#include <concepts>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace isoctx::tools {

/// Where and how a result was made.
struct Provenance {
  std::string version;
  std::string date;
  std::string device;  ///< Empty if there was no GPU.
  std::string driver;
  bool mps = false;
  std::map<std::string, std::string> settings;
};

/// The matrix of --matrix.
struct Input {
  std::string file;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t entries = 0;
  double norm = 0;
};

/// One workload, or the user's program, under one model.
struct Cell {
  std::string workload;
  std::string model;
  std::int64_t threads = 0;  ///< 0 for a program, which has its own.
  std::optional<double> seconds;
  std::optional<double> spread;
  std::optional<double> setup_seconds;
  std::optional<double> cpu_seconds;
  std::optional<std::int64_t> device_bytes;
  std::optional<double> error;
  std::optional<bool> correct;  ///< Empty if the cell was skipped.
  std::int64_t items = 0;       ///< Done in `seconds`, by all threads together.
  std::string item_name;
  std::string problem;
  std::string note;
};

/// One row of the benchmark.
struct Score {
  std::string id;
  std::string unit;
  std::optional<double> ours;
  std::optional<double> ours_spread;
  std::optional<double> baseline;
  std::optional<double> baseline_spread;
  std::optional<double> ratio;
  double target = 1;
  std::optional<bool> correct;  ///< Empty if the row was skipped.
  std::string limit;
  std::optional<double> limit_share;
  std::string baseline_label;
  std::string note;
};

/// Something that an audit saw a program do.
struct Finding {
  std::string kind;
  std::string symbol;  ///< The global, kernel or call concerned, demangled.
  std::vector<std::int64_t> threads;
  std::string detail;  ///< What happened.
  std::vector<std::string> call_sites;
  std::string advice;  ///< What to change.

  [[nodiscard]] std::string name() const { return symbol.empty() ? kind : kind + ": " + symbol; }
};

struct Audit {
  std::string program;  ///< With its arguments.
  std::string ending;   ///< "exit status 0", "killed by SIGSEGV".
  std::string recommended_model;
  std::string command;              ///< Runs the program as recommended.
  std::vector<std::string> unseen;  ///< What the audit could not see, a sentence each.
  std::vector<Finding> findings;
};

/// Has cells, rows or an audit.
struct Result {
  Provenance provenance;
  std::optional<Input> input;
  std::vector<Cell> cells;
  std::vector<Score> rows;
  std::optional<Audit> audit;

  /// The command that makes such results.
  [[nodiscard]] std::string maker() const {
    return audit ? "isoctx audit" : rows.empty() ? "isoctx compare" : "isoctx-bench";
  }

  /// Whether no cell or row was wrong or failed.
  [[nodiscard]] bool sound() const {
    for (const Cell& cell : cells) {
      if (cell.correct == false) return false;
    }
    for (const Score& row : rows) {
      if (row.correct == false) return false;
    }
    return true;
  }
};

/// Calls `visit(key, member)` for each saved member of a record, other records aside. Saved results must open
/// in every later release, so keys are only ever added.
template <class Record>
void for_each_field(Record& record, auto visit) {
#define ISOCTX_FIELD(name) visit(#name, record.name)
  using Plain = std::remove_const_t<Record>;
  if constexpr (std::same_as<Plain, Provenance>) {
    ISOCTX_FIELD(version), ISOCTX_FIELD(date), ISOCTX_FIELD(device), ISOCTX_FIELD(driver), ISOCTX_FIELD(mps);
    ISOCTX_FIELD(settings);
  } else if constexpr (std::same_as<Plain, Input>) {
    ISOCTX_FIELD(file), ISOCTX_FIELD(rows), ISOCTX_FIELD(cols), ISOCTX_FIELD(entries), ISOCTX_FIELD(norm);
  } else if constexpr (std::same_as<Plain, Cell>) {
    ISOCTX_FIELD(workload), ISOCTX_FIELD(model), ISOCTX_FIELD(threads), ISOCTX_FIELD(seconds);
    ISOCTX_FIELD(spread), ISOCTX_FIELD(setup_seconds), ISOCTX_FIELD(cpu_seconds), ISOCTX_FIELD(device_bytes);
    ISOCTX_FIELD(error), ISOCTX_FIELD(correct), ISOCTX_FIELD(items), ISOCTX_FIELD(item_name);
    ISOCTX_FIELD(problem), ISOCTX_FIELD(note);
  } else if constexpr (std::same_as<Plain, Finding>) {
    ISOCTX_FIELD(kind), ISOCTX_FIELD(symbol), ISOCTX_FIELD(threads), ISOCTX_FIELD(detail);
    ISOCTX_FIELD(call_sites), ISOCTX_FIELD(advice);
  } else if constexpr (std::same_as<Plain, Audit>) {
    ISOCTX_FIELD(program), ISOCTX_FIELD(ending), ISOCTX_FIELD(recommended_model), ISOCTX_FIELD(command);
    ISOCTX_FIELD(unseen);
  } else {
    ISOCTX_FIELD(id), ISOCTX_FIELD(unit), ISOCTX_FIELD(ours), ISOCTX_FIELD(ours_spread);
    ISOCTX_FIELD(baseline), ISOCTX_FIELD(baseline_spread), ISOCTX_FIELD(ratio), ISOCTX_FIELD(target);
    ISOCTX_FIELD(correct), ISOCTX_FIELD(limit), ISOCTX_FIELD(limit_share), ISOCTX_FIELD(baseline_label);
    ISOCTX_FIELD(note);
  }
#undef ISOCTX_FIELD
}

[[nodiscard]] std::string to_json(const Result& result);

/// Throws InvalidArgument, naming `source`, unless `text` is a saved result. Unknown keys are ignored.
[[nodiscard]] Result from_json(const std::string& text, const std::string& source);

/// A line for each cell, row or finding. What they have in common, such as the provenance, ends each line.
[[nodiscard]] std::string to_csv(const Result& result);

}  // namespace isoctx::tools
