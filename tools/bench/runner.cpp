#include "bench/runner.hpp"

#include <algorithm>
#include <cmath>
#include <isoctx/context.hpp>
#include <isoctx/cublas.hpp>
#include <string_view>

namespace isoctx::bench {
namespace {

constexpr Effort limit_effort{.seconds = 0.02};

double copy_rate(Workspace& gpu) {
  const std::size_t bytes = std::min(std::size_t{1} << 30U, gpu.device().memory_bytes / 16);
  auto from = gpu.allocate<std::byte>(bytes);
  auto to = gpu.allocate<std::byte>(bytes);
  gpu.zero(from);
  const auto copy = [&] { gpu.copy(from, to); };
  return 2 * static_cast<double>(bytes) / time_on_device(gpu, {.run = copy, .effort = limit_effort}).median;
}

double fp64_rate(Workspace& gpu) {
  constexpr int n = 4096;
  std::vector<double> host(std::size_t{n} * n);
  std::ranges::generate(host, [i = 0]() mutable { return 1.0 / (++i % 1021 + 3); });
  const auto a = gpu.upload(host);
  auto c = gpu.allocate<double>(host.size());
  const auto multiply = [&] {
    const double one = 1;
    const double zero = 0;
    check(cublasDgemm(cublas(gpu), CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &one, a.data(), n, a.data(), n, &zero,
                      c.data(), n));
  };
  return 2.0 * n * n * n / time_on_device(gpu, {.run = multiply, .effort = limit_effort}).median;
}

double link_rate(Workspace& gpu) {
  constexpr std::size_t bytes = std::size_t{64} << 20U;
  const auto from = gpu.allocate_pinned<std::byte>(bytes);
  auto to = gpu.allocate<std::byte>(bytes);
  const auto upload = [&] { gpu.upload_async(from, to); };
  return bytes / time_on_device(gpu, {.run = upload, .effort = limit_effort}).median;
}

struct Limit {
  const char* name;
  double Work::* amount;
  double (*rate)(Workspace&);
};

constexpr std::array limits{Limit{"memory", &Work::memory_bytes, copy_rate},
                            Limit{"FP64", &Work::fp64_flops, fp64_rate},
                            Limit{"link", &Work::link_bytes, link_rate}};

constexpr std::array unit_names{"s", "s/frame", "1/s", "B"};  // By Unit.

bool selects(std::string_view prefix, std::string_view id) {
  return id.starts_with(prefix) && (id.size() == prefix.size() || prefix.ends_with('.') ||
                                    id[prefix.size()] == '.' || id[prefix.size()] == ' ');
}

std::vector<Row> keep_selected(std::vector<Row> rows, std::span<const std::string> prefixes) {
  for (const std::string& prefix : prefixes) {
    if (std::ranges::none_of(rows, [&](const Row& row) { return selects(prefix, row.id); })) {
      throw InvalidArgument{"--only " + prefix + " selects no row; --list shows them"};
    }
  }
  std::erase_if(rows, [&](const Row& row) {
    return !prefixes.empty() &&
           std::ranges::none_of(prefixes, [&](const auto& p) { return selects(p, row.id); });
  });
  return rows;
}

}  // namespace

Workspace& Bench::gpu() {
  if (!gpu_) gpu_.emplace(Context{{.model = Model::shared}});
  return *gpu_;
}

std::vector<Row> select_rows(std::span<const Suite> all, std::span<const std::string> prefixes) {
  std::vector<Row> rows;
  for (const Suite& suite : all) rows.insert(rows.end(), suite.rows.begin(), suite.rows.end());
  return keep_selected(std::move(rows), prefixes);
}

std::vector<Row> draw_rows(std::span<const Suite> all, std::span<const std::string> prefixes,
                           const Sweep& sweep, std::span<const tools::Matrix> matrices) {
  std::vector<const Suite*> drawing;
  for (const Suite& suite : all) {
    if (suite.draw) drawing.push_back(&suite);
  }
  std::vector<Row> rows;
  std::mt19937_64 seeds{sweep.seed};
  for (std::size_t point = 0; point < sweep.points && !drawing.empty(); ++point) {
    std::mt19937_64 random{seeds()};
    rows.push_back(drawing[point % drawing.size()]->draw(random, matrices));
    rows.back().target = sweep_target;
  }
  return keep_selected(std::move(rows), prefixes);
}

tools::Score Runner::score(const Row& row) {
  tools::Score score{
      .id = row.id, .unit = unit_names.at(static_cast<std::size_t>(row.unit)), .target = row.target};
  if (row.needs_matrix && bench_.matrices().empty()) {
    score.note = "needs --matrix FILE";
    return score;
  }
  try {
    const Outcome outcome = row.measure(bench_);
    const double ours = outcome.ours.median;
    const double baseline = outcome.baseline.median;
    if (!std::isgreater(ours, 0) || !std::isgreater(baseline, 0)) throw Error{"a measurement is not above 0"};
    const bool is_rate = row.unit == Unit::per_second;
    score.ours = ours;
    score.ours_spread = outcome.ours.spread;
    score.baseline = baseline;
    score.baseline_spread = outcome.baseline.spread;
    score.ratio = is_rate ? ours / baseline : baseline / ours;
    score.correct = outcome.correct;
    score.baseline_label = outcome.baseline_label;
    score.note = outcome.note;
    add_share(score, outcome.work, is_rate ? 1 / ours : ours);
  } catch (const std::exception& error) {
    score.correct = false;
    score.note = error.what();
  }
  return score;
}

void Runner::add_share(tools::Score& score, const Work& work, double seconds) {
  for (std::size_t i = 0; i < limits.size(); ++i) {
    const auto& [name, amount, rate] = limits[i];
    if (work.*amount <= 0) continue;
    if (!rates_[i]) rates_[i] = rate(bench_.gpu());
    if (const double share = work.*amount / *rates_[i] / seconds; share > score.limit_share) {
      score.limit_share = share;
      score.limit = name;
    }
  }
}

}  // namespace isoctx::bench
