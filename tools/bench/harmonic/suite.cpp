#include <fmt/core.h>

#include <algorithm>
#include <isoctx/harmonic.hpp>

#include "bench/draw.hpp"
#include "bench/each_model.hpp"
#include "bench/harmonic/vendor.hpp"
#include "bench/harness.hpp"
#include "problems/error.hpp"
#include "problems/harmonic.hpp"

namespace isoctx::bench {
namespace {

using Complex = std::complex<double>;
using problems::HarmonicProblem;
using problems::HarmonicSpec;

constexpr HarmonicShape many_harmonics{.harmonics = 30, .samples = 128};

/// Some hundred rows against the definition, and all rows against the baseline.
bool both_right(const HarmonicProblem& problem, std::span<const Complex> ours,
                std::span<const Complex> theirs) {
  const std::size_t step = problem.rows() / 100 + 1;
  const std::size_t harmonics = problem.shape.harmonics;
  std::vector<Complex> picked;
  for (std::size_t row = 0; row < problem.rows(); row += step) {
    std::ranges::copy(ours.subspan(row * harmonics, harmonics), std::back_inserter(picked));
  }
  return problems::relative_error(picked, problems::reference_harmonic(problem, step)) <
             problems::harmonic_tolerance &&
         problems::relative_error(ours, theirs) < problems::harmonic_tolerance;
}

Outcome measure_on_device(Workspace& gpu, const HarmonicProblem& problem, const Effort& effort) {
  const HarmonicOperator product = problem.make_operator(gpu);
  const auto x = gpu.upload(problem.x);
  auto y = gpu.allocate<Complex>(problem.rows() * problem.shape.harmonics);
  const BestForm ours =
      time_stream_or_graph(gpu, {.run = [&] { product.apply(gpu, x, y); }, .effort = effort});

  VendorResult vendor = vendor_harmonic(gpu, problem, BlockFormat::csr, effort);
  std::string note;
  if (suits(BlockFormat::sliced_ell, problem)) {
    VendorResult sliced = vendor_harmonic(gpu, problem, BlockFormat::sliced_ell, effort);
    if (sliced.seconds.median < vendor.seconds.median) {
      note = fmt::format("against CSR the ratio is {:.2f}", vendor.seconds.median / ours.seconds.median);
      vendor = std::move(sliced);
    }
  }
  const std::size_t bytes = 2 * std::span{problem.g}.size_bytes() + std::span{problem.columns}.size_bytes() +
                            x.size_bytes() + y.size_bytes();
  return {.ours = ours.seconds,
          .baseline = vendor.seconds,
          .correct = both_right(problem, gpu.download(y), vendor.y),
          .baseline_label = vendor.label,
          .note = note,
          .work = {.memory_bytes = static_cast<double>(bytes),
                   .fp64_flops =
                       static_cast<double>(4 * problem.g.size() + 8 * y.size() * problem.shape.samples)}};
}

Outcome measure_from_host(Bench& bench) {
  constexpr std::size_t threads = 16;
  const HarmonicProblem problem{HarmonicSpec{}};
  std::vector<Complex> theirs(problem.rows() * problem.shape.harmonics);
  const auto on_cpu = [&] {
#pragma omp parallel for num_threads(threads)
    for (std::size_t part = 0; part < threads; ++part) problems::cpu_harmonic(problem, theirs, part, threads);
  };
  Outcome outcome{.baseline = time_on_host({.run = on_cpu}),
                  .correct = true,
                  .baseline_label = "OpenMP on 16 threads",
                  .work = {.link_bytes = static_cast<double>(std::span{problem.x}.size_bytes())}};
  const auto time = [&](Workspace& gpu) {
    const HarmonicOperator product = problem.make_operator(gpu);
    auto x = gpu.allocate_pinned<double>(problem.x.size());
    auto y = gpu.allocate_pinned<Complex>(theirs.size());
    std::ranges::copy(problem.x, x.begin());
    std::ranges::fill(y, 0);
    const Measurement seconds = time_on_host({.run = [&] { product.apply(gpu, x, y); }});
    outcome.correct &= both_right(problem, y, theirs);
    return seconds;
  };
  outcome.ours = time(bench.gpu());
  outcome.note = time_under_other_models(bench.gpu(), time);
  return outcome;
}

/// `arguments` are those of a HarmonicProblem.
auto on_device(const Effort& effort, auto... arguments) {
  return [=](Bench& bench) { return measure_on_device(bench.gpu(), HarmonicProblem{arguments...}, effort); };
}

Row draw(std::mt19937_64& random, std::span<const tools::Matrix> matrices) {
  const std::size_t harmonics = draw_size(random, 1, 128);
  const HarmonicShape shape{harmonics, 2 * harmonics + random() % (2 * harmonics + 1)};
  const std::string sizes = fmt::format("harmonics={} samples={}", harmonics, shape.samples);
  if (!matrices.empty() && random() % 2 == 0) {
    const tools::Matrix& matrix = matrices[random() % matrices.size()];
    return {.id = fmt::format("harmonic.sweep {} {}", std::filesystem::path{matrix.name}.filename().string(),
                              sizes),
            .measure = on_device(brief, std::cref(matrix), shape)};
  }
  HarmonicSpec spec{.shape = shape, .entries_per_row = draw_size(random, 1, 40), .seed = random()};
  spec.rows = draw_size(random, 50, 6'000'000 / ((spec.entries_per_row + 2) * shape.samples));
  spec.reach = draw_size(random, 50, spec.rows);
  return {.id = fmt::format("harmonic.sweep rows={} entries={} reach={} {}", spec.rows, spec.entries_per_row,
                            spec.reach, sizes),
          .measure = on_device(brief, spec)};
}

}  // namespace

tools::Matrix read_circuit(const std::string& file) {
  return problems::read_usable_matrix(file, many_harmonics);
}

Suite harmonic_suite() {
  const auto circuit = [](Bench& bench) {
    return measure_on_device(bench.gpu(), HarmonicProblem{bench.matrices().front(), many_harmonics}, {});
  };
  return {
      .name = "harmonic",
      .rows = {{.id = "harmonic.small",
                .target = 2,
                .measure = on_device({}, HarmonicSpec{.rows = 100, .shape = many_harmonics})},
               {.id = "harmonic.large", .target = 2, .measure = on_device({}, HarmonicSpec{})},
               {.id = "harmonic.huge", .target = 2, .measure = on_device({}, HarmonicSpec{.rows = 500'000})},
               {.id = "harmonic.circuit", .target = 2, .needs_matrix = true, .measure = circuit},
               {.id = "harmonic.host", .target = 3, .measure = measure_from_host}},
      .draw = draw};
}

}  // namespace isoctx::bench
