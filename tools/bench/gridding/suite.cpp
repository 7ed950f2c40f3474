#include <fmt/core.h>

#include <algorithm>

#include "bench/draw.hpp"
#include "bench/gridding/rows.hpp"

namespace isoctx::bench {
namespace {

using problems::GriddingSpec;

Row product_row(std::string id, double target, const GriddingSpec& spec, Direction direction) {
  return {
      .id = std::move(id), .target = target, .unit = Unit::seconds_per_frame, .measure = [=](Bench& bench) {
        return measure_product(bench.gpu(), spec, direction, {});
      }};
}

/// The most numbers in the grids of a point of the sweep.
constexpr std::size_t most_numbers = 20'000'000;

Row draw_transform(std::mt19937_64& random, const GriddingShape& shape, Direction direction) {
  const TransformSpec spec{
      .shape = shape,
      .frames = draw_size(random, 1, std::min<std::size_t>(most_numbers / shape.cells() / shape.coils, 500)),
      .direction = direction,
      .with_maps = random() % 2 == 0};
  return {.id = fmt::format("gridding.sweep {} {}x{} coils={} frames={}{}",
                            direction == Direction::forward ? "to_grids" : "to_images", shape.height,
                            shape.width, shape.coils, spec.frames, spec.with_maps ? " maps" : ""),
          .unit = Unit::seconds_per_frame,
          .measure = [=](Bench& bench) { return measure_transform(bench.gpu(), spec, brief); }};
}

Row draw_product(std::mt19937_64& random, const GriddingShape& shape, Direction direction) {
  GriddingSpec spec{.shape = shape,
                    .kernel_width = 2 + random() % 7,
                    .trajectory = static_cast<problems::Trajectory>(random() % 3),
                    .seed = random()};
  const auto& [rows, columns, samples, coils] = spec.shape;
  const std::size_t entries = samples * spec.kernel_width * spec.kernel_width;
  const std::size_t affordable = std::min(4'000'000 / entries, most_numbers / (rows * columns * coils));
  spec.frames = draw_size(random, 1, std::clamp<std::size_t>(affordable, 1, 500));
  return {.id = fmt::format("gridding.sweep {} {} {}x{} samples={} window={} coils={} frames={}",
                            direction == Direction::adjoint ? "adjoint" : "forward", name(spec.trajectory),
                            rows, columns, samples, spec.kernel_width, coils, spec.frames),
          .unit = Unit::seconds_per_frame,
          .measure = [=](Bench& bench) { return measure_product(bench.gpu(), spec, direction, brief); }};
}

Row draw(std::mt19937_64& random, std::span<const tools::Matrix> /*matrices*/) {
  // The number of samples is even, since batched cusparseSpMM faults on frames at odd offsets.
  const std::size_t height = draw_size(random, 32, 512);
  const GriddingShape shape{.height = height,
                            .width = random() % 4 == 0 ? draw_size(random, 32, 512) : height,
                            .samples = 2 * draw_size(random, 250, 25'000),
                            .coils = 1 + random() % 32};
  const Direction direction = random() % 2 == 0 ? Direction::adjoint : Direction::forward;
  return (random() % 3 == 0 ? draw_transform : draw_product)(random, shape, direction);
}

}  // namespace

Suite gridding_suite() {
  constexpr GriddingSpec narrow{.frames = 200, .kernel_width = 4};
  constexpr GriddingSpec wide{.frames = 200, .kernel_width = 7};
  const auto on_wide = [=](auto measure) { return [=](Bench& bench) { return measure(bench.gpu(), wide); }; };
  return {.name = "gridding",
          .rows = {product_row("gridding.adjoint.48k", 2, narrow, Direction::adjoint),
                   product_row("gridding.adjoint.147k", 2, wide, Direction::adjoint),
                   product_row("gridding.forward.48k", 1.5, narrow, Direction::forward),
                   product_row("gridding.forward.147k", 1.5, wide, Direction::forward),
                   {.id = "gridding.pipeline",
                    .target = 5,
                    .unit = Unit::seconds_per_frame,
                    .measure = on_wide(measure_pipeline)},
                   {.id = "gridding.link",
                    .target = 0.8,
                    .unit = Unit::seconds_per_frame,
                    .measure = on_wide(measure_link)},
                   {.id = "gridding.sense", .target = 2, .measure = on_wide(measure_sense)}},
          .draw = draw};
}

}  // namespace isoctx::bench
