#include <fmt/core.h>

#include <functional>

#include "bench/gridding/rows.hpp"
#include "bench/gridding/vendor_fft.hpp"
#include "problems/error.hpp"

namespace isoctx::bench {
namespace {

enum class Side : std::uint8_t { images, grids };

/// One of our arrays as VendorFft has it.
std::vector<Complex> for_vendor(const TransformSpec& spec, Side side, const std::vector<Complex>& ours,
                                Planes planes) {
  if (side == Side::images && spec.with_maps) return ours;
  const std::size_t cells = spec.shape.cells();
  const std::size_t coils = spec.shape.coils;
  std::vector<Complex> phases(cells, 1);
  for (std::size_t cell = 0; side == Side::grids && cell < cells; ++cell)
    phases[cell] = std::conj(centring_phase(spec.shape, cell));
  std::vector<Complex> theirs(ours.size());
#pragma omp parallel for
  for (std::size_t plane = 0; plane < spec.frames * coils; ++plane) {
    const std::size_t frame = planes == Planes::by_coil ? plane % spec.frames : plane / coils;
    const std::size_t coil = planes == Planes::by_coil ? plane / spec.frames : plane % coils;
    for (std::size_t cell = 0; cell < cells; ++cell)
      theirs[plane * cells + cell] = phases[cell] * ours[(frame * cells + cell) * coils + coil];
  }
  return theirs;
}

}  // namespace

Outcome measure_transform(Workspace& gpu, const TransformSpec& spec, const Effort& effort) {
  const auto active = gpu.activate();
  const bool forward = spec.direction == Direction::forward;
  const std::size_t grid = spec.shape.cells() * spec.shape.coils;
  const std::size_t image = spec.with_maps ? spec.shape.cells() : grid;
  const auto host_maps = problems::random_signal(spec.with_maps ? grid : 0, 1);
  const auto signal = problems::random_signal(spec.frames * (forward ? image : grid), 2);
  auto input = gpu.allocate<Complex>(signal.size());
  auto output = gpu.allocate<Complex>(spec.frames * (forward ? grid : image));
  const auto time = [&](const std::vector<Complex>& numbers, const std::function<void()>& run) {
    const auto kept = gpu.upload(numbers);
    gpu.zero(output);
    return time_stream_or_graph(gpu, {run, [&] { gpu.copy(kept, input); }, effort});
  };

  const Gridding gridding{spec.shape};
  const auto maps = gpu.upload(host_maps);
  const BestForm ours = time(signal, [&] {
    forward ? gridding.to_grids(gpu, input, output, maps) : gridding.to_images(gpu, input, output, maps);
  });
  const std::vector<Complex> result = gpu.download(output);

  const double per_frame = 1 / static_cast<double>(spec.frames);
  Outcome outcome{.ours = ours.seconds.scaled(per_frame),
                  .correct = true,
                  .work = {.memory_bytes = static_cast<double>((image + grid) * sizeof(Complex))}};
  const auto [from, to] =
      forward ? std::pair{Side::images, Side::grids} : std::pair{Side::grids, Side::images};
  for (const Planes planes : {Planes::by_coil, Planes::by_frame}) {
    VendorFft vendor{gpu, spec.shape, spec.frames, host_maps, planes};
    const auto [seconds, form] = time(for_vendor(spec, from, signal, planes), [&] {
      forward ? vendor.to_grids(input.data(), output.data()) : vendor.to_images(input.data(), output.data());
    });
    outcome.correct &= problems::relative_error(for_vendor(spec, to, result, planes), gpu.download(output)) <
                       problems::gridding_tolerance;
    if (outcome.baseline_label.empty() || seconds.median * per_frame < outcome.baseline.median) {
      outcome.baseline = seconds.scaled(per_frame);
      outcome.baseline_label = "cuFFT and cuBLAS on planes, " + form;
    }
    if (planes != Planes::by_frame) continue;
    Complex* grids = (forward ? output : input).data();
    const auto bare = time(signal, [&] { vendor.transform(grids, forward ? CUFFT_FORWARD : CUFFT_INVERSE); });
    outcome.note = fmt::format("against a bare cuFFT, with no centring, scaling or maps, the ratio is {:.2f}",
                               bare.seconds.median / ours.seconds.median);
  }
  return outcome;
}

}  // namespace isoctx::bench
