// Real-time MRI: every frame has its own radial spokes, and so its own interpolation matrix. OpenMP threads
// build the matrices in pinned memory, while the pipeline uploads earlier frames and turns them into images.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <isoctx/context.hpp>
#include <isoctx/gridding_pipeline.hpp>
#include <numbers>
#include <vector>

namespace {

using Complex = isoctx::Gridding::Complex;
constexpr float pi = std::numbers::pi_v<float>;
constexpr int side = 160;
constexpr int spokes = 15;
constexpr int readout = 200;
constexpr isoctx::GriddingShape shape{
    .height = side, .width = side, .samples = std::size_t{spokes} * readout, .coils = 12};

/// Scans a bright point that is `frame` pixels right of the centre. Returns the number of entries.
std::size_t scan(int frame, const isoctx::FrameBuffers& out) {
  std::size_t entries = 0;
  for (int sample = 0; sample < spokes * readout; ++sample) {
    const int spoke = frame * spokes + sample / readout;
    const float radius = (side - 4) * (static_cast<float>(sample % readout) / readout - 0.5F);
    const Complex k = radius * std::polar(1.0F, pi / std::numbers::phi_v<float> * static_cast<float>(spoke));
    std::ranges::fill(out.samples.subspan(sample * shape.coils, shape.coils),
                      std::polar(1.0F, -2 * pi * k.real() * static_cast<float>(frame) / side));
    for (const float y : {std::floor(k.imag()), std::floor(k.imag()) + 1}) {
      for (const float x : {std::floor(k.real()), std::floor(k.real()) + 1}) {
        out.rows[entries] = sample;
        out.columns[entries] = (static_cast<int>(y) + side / 2) * side + static_cast<int>(x) + side / 2;
        out.values[entries++] = (1 - std::abs(x - k.real())) * (1 - std::abs(y - k.imag()));
      }
    }
  }
  return entries;
}

}  // namespace

int main() try {
  constexpr int frames = 60;
  const std::vector<Complex> maps(shape.cells() * shape.coils, 1);  // Coils that see everything equally well.
  std::vector images(frames, std::vector<Complex>(shape.cells()));

  const isoctx::Context context{{.settings = {.launches = isoctx::Launches::isoctx_only}}};
  isoctx::GriddingPipeline pipeline{
      context, isoctx::Gridding{shape}, {.max_entries = 4 * shape.samples, .maps = maps}};
#pragma omp parallel for schedule(dynamic)
  for (int frame = 0; frame < frames; ++frame) {
    pipeline.submit([&](const isoctx::FrameBuffers& out) { return scan(frame, out); }, images[frame]);
  }
  pipeline.finish();

  int right = 0;
  for (int frame = 0; frame < frames; ++frame) {
    const auto brightest =
        std::ranges::max_element(images[frame], {}, [](Complex pixel) { return std::norm(pixel); });
    right += brightest - images[frame].begin() == side / 2 * side + side / 2 + frame;
  }
  std::printf("%d of %d frames show the point where it is\n", right, frames);
  return right == frames ? 0 : 1;
} catch (const isoctx::Unavailable& error) {
  std::puts(error.what());
  return 77;
}
