#pragma once

#include <cstddef>
#include <isoctx/event.hpp>
#include <isoctx/gridding_pipeline.hpp>
#include <map>
#include <span>
#include <string>
#include <utility>

namespace isoctx::detail {

/// The number of elements in each array of a frame.
struct FrameSizes {
  std::size_t entries;  ///< At most.
  std::size_t samples;
  std::size_t weights;
  std::size_t grid;
  std::size_t image;

  /// Of all that is uploaded.
  [[nodiscard]] std::size_t input_bytes() const;
};

/// The stream and memory of one frame on its way through a GriddingPipeline. One thread uses it at a time.
class PipelineSlot {
 public:
  using Complex = Gridding::Complex;
  using Image = GriddingPipeline::Image;
  /// A bad index, in words, by the frame's number.
  using Faults = std::map<std::size_t, std::string>;

  /// Device and pinned memory together.
  [[nodiscard]] static std::size_t bytes(const FrameSizes& sizes);

  PipelineSlot(const std::shared_ptr<Domain>& domain, const Gridding& gridding, const FrameSizes& sizes,
               DeviceSpan<const Complex> maps);

  /// Each starts a frame in a slot that is empty.
  void start(const GriddingPipeline::Builder& build, const Image& image, std::size_t number);
  void start(const GriddingFrame& frame, const Image& image, std::size_t number);

  /// Waits for the frame, if there is one, and delivers its image.
  void empty();

  /// Those since the last call.
  [[nodiscard]] Faults take_faults() { return std::exchange(faults_, {}); }

 private:
  /// An array's place on either side of the link.
  template <class T>
  struct Mirrored {
    Mirrored(const Workspace& gpu, std::size_t size)
        : host{gpu.allocate_pinned<T>(size)}, device{gpu.allocate<T>(size)} {}

    PinnedBuffer<T> host;
    Buffer<T> device;
  };

  struct DeviceFrame {
    DeviceSpan<const Complex> samples;
    DeviceCoo matrix;
    DeviceSpan<const float> weights;
  };

  void require_fit(std::size_t entries, const Image& image) const;
  /// The slot's pinned memory, cut into the arrays of a frame.
  [[nodiscard]] FrameBuffers staging(std::size_t entries);
  void start_staged(const FrameBuffers& buffers, std::size_t entries, const Image& image);
  [[nodiscard]] DeviceFrame upload(const GriddingFrame& pinned);
  void compute(const DeviceFrame& frame, const Image& image);

  Workspace gpu_;
  Gridding gridding_;
  FrameSizes sizes_;
  DeviceSpan<const Complex> maps_;
  Mirrored<std::byte> input_{gpu_, sizes_.input_bytes()};
  Mirrored<Complex> image_{gpu_, sizes_.image};
  Buffer<Complex> grid_ = gpu_.allocate<Complex>(sizes_.grid);
  Event uploaded_{gpu_.domain()};
  IndexCheck check_{gpu_};
  bool busy_ = false;
  std::span<Complex> undelivered_;  ///< Where image_.host is to be copied to.
  std::size_t number_ = 0;
  Faults faults_;
};

}  // namespace isoctx::detail
