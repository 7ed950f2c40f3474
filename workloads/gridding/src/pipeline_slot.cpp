#include "pipeline_slot.hpp"

#include <algorithm>
#include <isoctx/error.hpp>

#include "arguments.hpp"

namespace isoctx::detail {

std::size_t PipelineSlot::bytes(const FrameSizes& sizes) {
  const std::size_t mirrored = sizes.entries * (2 * sizeof(SparseIndex) + sizeof(Complex)) +
                               (sizes.samples + sizes.image) * sizeof(Complex) +
                               sizes.weights * sizeof(float);
  return 2 * mirrored + sizes.grid * sizeof(Complex) + sizeof(std::uint64_t);
}

PipelineSlot::PipelineSlot(const std::shared_ptr<Domain>& domain, const Gridding& gridding,
                           const FrameSizes& sizes, DeviceSpan<const Complex> maps)
    : gpu_{domain}, gridding_{gridding}, sizes_{sizes}, maps_{maps} {}

void PipelineSlot::start(const GriddingPipeline::Builder& build, const Image& image) {
  const FrameBuffers buffers{rows_.host, columns_.host, values_.host, samples_.host, weights_.host};
  const std::size_t entries = build(buffers);
  require_fit(entries, image);
  const auto active = gpu_.activate();
  upload(
      {.matrix = {buffers.rows.first(entries), buffers.columns.first(entries), buffers.values.first(entries)},
       .samples = buffers.samples,
       .weights = buffers.weights});
  compute(entries, image);
}

void PipelineSlot::start(const GriddingFrame& frame, const Image& image) {
  const auto& [rows, columns, values, frame_offsets] = frame.matrix;
  require_fit(values.size(), image);
  require_size(rows.size(), values.size(), "the array of rows");
  require_size(columns.size(), values.size(), "the array of columns");
  require_size(frame_offsets.size(), 0, "frame_offsets of a single frame");
  require_size(frame.samples.size(), sizes_.samples, "the array of samples");
  require_size(frame.weights.size(), sizes_.weights, "the array of weights");

  const auto active = gpu_.activate();
  if (all_pinned(rows) && all_pinned(columns) && all_pinned(values) && all_pinned(frame.samples) &&
      all_pinned(frame.weights)) {
    upload(frame);
    uploaded_.record(gpu_.stream());
    compute(values.size(), image);
    uploaded_.synchronize();
    return;
  }
  const auto copy = [&frame](const FrameBuffers& to) {
    std::ranges::copy(frame.matrix.rows, to.rows.begin());
    std::ranges::copy(frame.matrix.columns, to.columns.begin());
    std::ranges::copy(frame.matrix.values, to.values.begin());
    std::ranges::copy(frame.samples, to.samples.begin());
    std::ranges::copy(frame.weights, to.weights.begin());
    return frame.matrix.values.size();
  };
  start(copy, image);
}

void PipelineSlot::empty() {
  if (!std::exchange(busy_, false)) return;
  const std::span<Complex> destination = std::exchange(undelivered_, {});
  try {
    check_.finish(gpu_);
  } catch (const InvalidArgument& error) {
    if (!fault_) fault_ = error.what();
  }
  std::copy_n(image_.host.begin(), destination.size(), destination.begin());
}

void PipelineSlot::require_fit(std::size_t entries, const Image& image) const {
  require_at_most(entries, sizes_.entries, "the number of entries in a frame");
  if (const auto* on_device = std::get_if<DeviceSpan<Complex>>(&image)) {
    require_array(gpu_, *on_device, sizes_.image, "the image");
  } else {
    require_size(std::get<std::span<Complex>>(image).size(), sizes_.image, "the image");
  }
}

void PipelineSlot::upload(const GriddingFrame& pinned) {
  busy_ = true;
  const auto send = [this](auto from, auto& to) {
    gpu_.upload_async(from, to.device.span().subspan(0, from.size()));
  };
  send(pinned.matrix.rows, rows_);
  send(pinned.matrix.columns, columns_);
  send(pinned.matrix.values, values_);
  send(pinned.samples, samples_);
  send(pinned.weights, weights_);
}

void PipelineSlot::compute(std::size_t entries, const Image& image) {
  const DeviceCoo matrix{.rows = rows_.device.span().subspan(0, entries),
                         .columns = columns_.device.span().subspan(0, entries),
                         .values = values_.device.span().subspan(0, entries),
                         .check = &check_};
  gridding_.adjoint(gpu_, matrix, samples_.device, grid_, weights_.device);
  if (const auto* on_device = std::get_if<DeviceSpan<Complex>>(&image)) {
    return gridding_.to_images(gpu_, grid_, *on_device, maps_);
  }
  gridding_.to_images(gpu_, grid_, image_.device, maps_);
  const auto on_host = std::get<std::span<Complex>>(image);
  if (all_pinned(on_host)) return gpu_.download_async(image_.device, on_host);
  gpu_.download_async(image_.device, image_.host);
  undelivered_ = on_host;
}

}  // namespace isoctx::detail
