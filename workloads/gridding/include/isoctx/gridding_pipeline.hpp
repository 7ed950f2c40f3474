#pragma once

#include <cstddef>
#include <functional>
#include <isoctx/gridding.hpp>
#include <isoctx/workspace.hpp>
#include <memory>
#include <span>
#include <variant>

namespace isoctx {

struct PipelineOptions {
  std::size_t max_entries = 0;  ///< Of any one frame's matrix.
  /// The most device and pinned memory that the pipeline asks for, together. It decides how many frames are
  /// under way at once, and must hold at least one.
  std::size_t memory_budget = std::size_t{128} << 20U;
  bool weighted = false;                      ///< Whether frames come with density weights.
  std::span<const Gridding::Complex> maps{};  ///< Copied. With none, a frame gives an image for each coil.
};

/// One frame in host memory.
struct GriddingFrame {
  HostCoo matrix;
  std::span<const Gridding::Complex> samples;
  std::span<const float> weights{};
};

/// Pinned memory for a builder to write one frame into. The matrix's arrays have room for max_entries.
struct FrameBuffers {
  std::span<SparseIndex> rows;
  std::span<SparseIndex> columns;
  std::span<Gridding::Complex> values;
  std::span<Gridding::Complex> samples;
  std::span<float> weights;  ///< Empty unless the pipeline is weighted.
};

/// Turns frames from the host into images, by Gridding::adjoint and Gridding::to_images. Each frame under
/// way has its own stream and memory, so some are built and uploaded while others are computed.
///
/// Any threads may submit at once, with no context current. A submit blocks while the budget is used up.
class GriddingPipeline {
 public:
  /// Where a frame's image goes. It must stay valid, and be left alone, until finish() returns. Device
  /// memory is written on the pipeline's own streams, so earlier work on it must have ended.
  using Image = std::variant<DeviceSpan<Gridding::Complex>, std::span<Gridding::Complex>>;
  /// Fills the buffers, and returns how many entries it wrote.
  using Builder = std::function<std::size_t(const FrameBuffers&)>;

  /// Takes all its memory now. A Context converts to the first argument.
  GriddingPipeline(const std::shared_ptr<Domain>& domain, const Gridding& gridding,
                   const PipelineOptions& options);
  GriddingPipeline(GriddingPipeline&&) noexcept;
  GriddingPipeline& operator=(GriddingPipeline&&) noexcept;
  /// Waits for the GPU, but only finish() delivers the last images to host memory.
  ~GriddingPipeline();

  /// Runs `build` on this thread, and queues the frame that it wrote. Returns the frame's number, which
  /// counts the submits since the last finish() from 0.
  std::size_t submit(const Builder& build, const Image& image);
  /// Queues a finished frame, which may be changed as soon as the call returns. Arrays that are all in
  /// pinned memory are uploaded from where they are, and in one copy if they lie side by side.
  std::size_t submit(const GriddingFrame& frame, const Image& image);

  /// Waits for every submitted frame's image. Throws InvalidArgument with the numbers of those that had an
  /// index out of range.
  void finish();

  /// How many frames can be under way at once.
  [[nodiscard]] std::size_t depth() const noexcept;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace isoctx
