#include "pipeline_slot.hpp"

#include <algorithm>
#include <cstdint>
#include <isoctx/detail/pointer_facts.hpp>
#include <isoctx/detail/timeline.hpp>
#include <isoctx/error.hpp>

#include "arguments.hpp"

namespace isoctx::detail {
namespace {

using Complex = PipelineSlot::Complex;

/// Starting a copy takes the link about as long as this many bytes.
constexpr std::size_t bytes_per_start = 256 << 10;

auto arrays_of(const GriddingFrame& frame) {
  return std::array{as_bytes(frame.matrix.rows), as_bytes(frame.matrix.columns),
                    as_bytes(frame.matrix.values), as_bytes(frame.samples), as_bytes(frame.weights)};
}

/// The stretch of one allocation that holds all of a pinned frame, if that is faster to upload in one copy,
/// has at most `room` bytes, and keeps the arrays aligned. Otherwise empty.
std::span<const std::byte> in_one_piece(const GriddingFrame& frame, std::size_t room) {
  const auto address = [](auto array) { return reinterpret_cast<std::uintptr_t>(array.data()); };
  const auto arrays = arrays_of(frame);
  if (frame.matrix.values.empty()) return {};
  std::span<const std::byte> lowest = arrays.front();
  std::uintptr_t end = 0;
  std::size_t worthwhile = 0;
  for (const auto array : arrays) {
    if (array.empty()) continue;
    if (address(array) < address(lowest)) lowest = array;
    end = std::max(end, address(array) + array.size());
    worthwhile += array.size() + bytes_per_start;
  }
  const std::size_t size = end - address(lowest);
  const bool aligned =
      (address(lowest) | address(frame.matrix.values) | address(frame.samples)) % sizeof(Complex) == 0;
  if (!aligned || size > std::min(room, worthwhile - bytes_per_start)) return {};
  const PointerFacts allocation = facts_of(lowest.data());
  return {lowest.data(), end <= allocation.start + allocation.bytes ? size : 0};
}

}  // namespace

std::size_t FrameSizes::input_bytes() const {
  return entries * (2 * sizeof(SparseIndex) + sizeof(Complex)) + samples * sizeof(Complex) +
         weights * sizeof(float);
}

std::size_t PipelineSlot::bytes(const FrameSizes& sizes) {
  const std::size_t mirrored = sizes.input_bytes() + sizes.image * sizeof(Complex);
  return 2 * mirrored + sizes.grid * sizeof(Complex) + sizeof(std::uint64_t);
}

PipelineSlot::PipelineSlot(const std::shared_ptr<Domain>& domain, const Gridding& gridding,
                           const FrameSizes& sizes, DeviceSpan<const Complex> maps)
    : gpu_{domain}, gridding_{gridding}, sizes_{sizes}, maps_{maps} {}

void PipelineSlot::start(const GriddingPipeline::Builder& build, const Image& image, std::size_t number) {
  number_ = number;
  const FrameBuffers buffers = staging(sizes_.entries);
  const std::size_t entries = build(buffers);
  require_fit(entries, image);
  start_staged(buffers, entries, image);
}

void PipelineSlot::start(const GriddingFrame& frame, const Image& image, std::size_t number) {
  number_ = number;
  const auto& [rows, columns, values, frame_offsets] = frame.matrix;
  require_fit(values.size(), image);
  require_size(rows.size(), values.size(), "the array of rows");
  require_size(columns.size(), values.size(), "the array of columns");
  require_size(frame_offsets.size(), 0, "frame_offsets of a single frame");
  require_size(frame.samples.size(), sizes_.samples, "the array of samples");
  require_size(frame.weights.size(), sizes_.weights, "the array of weights");

  const detail::TimelineRange range{"isoctx pipeline frame"};
  const auto active = gpu_.activate();
  if (std::ranges::all_of(arrays_of(frame), is_pinned)) {
    const DeviceFrame arrived = upload(frame);
    uploaded_.record(gpu_.stream());
    compute(arrived, image);
    return uploaded_.synchronize();
  }
  std::ranges::for_each(arrays_of(frame), require_host_memory);
  const FrameBuffers buffers = staging(values.size());
  std::ranges::copy(rows, buffers.rows.begin());
  std::ranges::copy(columns, buffers.columns.begin());
  std::ranges::copy(values, buffers.values.begin());
  std::ranges::copy(frame.samples, buffers.samples.begin());
  std::ranges::copy(frame.weights, buffers.weights.begin());
  start_staged(buffers, values.size(), image);
}

void PipelineSlot::empty() {
  if (!std::exchange(busy_, false)) return;
  const std::span<Complex> destination = std::exchange(undelivered_, {});
  try {
    check_.finish(gpu_);
  } catch (const InvalidArgument& error) {
    faults_.emplace(number_, error.what());
  }
  std::copy_n(image_.host.begin(), destination.size(), destination.begin());
}

void PipelineSlot::require_fit(std::size_t entries, const Image& image) const {
  require_at_most(entries, sizes_.entries, "the number of entries in a frame");
  if (const auto* on_device = std::get_if<DeviceSpan<Complex>>(&image)) {
    require_array(gpu_, *on_device, sizes_.image, "the image");
  } else {
    const auto on_host = std::get<std::span<Complex>>(image);
    require_size(on_host.size(), sizes_.image, "the image");
    require_host_memory(as_bytes(on_host));
  }
}

FrameBuffers PipelineSlot::staging(std::size_t entries) {
  FrameBuffers buffers;
  std::byte* next = input_.host.data();
  const auto take = [&]<class T>(std::span<T>& array, std::size_t size) {
    array = {reinterpret_cast<T*>(std::exchange(next, next + size * sizeof(T))), size};
  };
  take(buffers.samples, sizes_.samples);
  take(buffers.values, entries);
  take(buffers.weights, sizes_.weights);
  take(buffers.rows, entries);
  take(buffers.columns, entries);
  return buffers;
}

void PipelineSlot::start_staged(const FrameBuffers& buffers, std::size_t entries, const Image& image) {
  const detail::TimelineRange range{"isoctx pipeline frame"};
  const auto active = gpu_.activate();
  const HostCoo matrix{buffers.rows.first(entries), buffers.columns.first(entries),
                       buffers.values.first(entries)};
  compute(upload({matrix, buffers.samples, buffers.weights}), image);
}

PipelineSlot::DeviceFrame PipelineSlot::upload(const GriddingFrame& pinned) {
  busy_ = true;
  const DeviceSpan<std::byte> room = input_.device;
  const std::span<const std::byte> whole = in_one_piece(pinned, room.size());
  if (!whole.empty()) gpu_.upload_async(whole, room.subspan(0, whole.size()));
  std::size_t used = 0;
  const auto send = [&]<class T>(std::span<const T> array) -> DeviceSpan<const T> {
    if (array.empty()) return {};
    const auto from = as_bytes(array);
    const auto to = room.subspan(whole.empty() ? used : from.data() - whole.data(), from.size());
    if (whole.empty()) gpu_.upload_async(from, to);
    used += from.size();
    return {reinterpret_cast<const T*>(to.data()), array.size(), to.origin()};
  };
  // In this order, each array starts aligned.
  return {.samples = send(pinned.samples),
          .matrix = {send(pinned.matrix.rows),
                     send(pinned.matrix.columns),
                     send(pinned.matrix.values),
                     {},
                     &check_},
          .weights = send(pinned.weights)};
}

void PipelineSlot::compute(const DeviceFrame& frame, const Image& image) {
  gridding_.adjoint(gpu_, frame.matrix, frame.samples, grid_, frame.weights);
  if (const auto* on_device = std::get_if<DeviceSpan<Complex>>(&image)) {
    return gridding_.to_images(gpu_, grid_, *on_device, maps_);
  }
  gridding_.to_images(gpu_, grid_, image_.device, maps_);
  const auto on_host = std::get<std::span<Complex>>(image);
  if (is_pinned(as_bytes(on_host))) return gpu_.download_async(image_.device, on_host);
  gpu_.download_async(image_.device, image_.host);
  undelivered_ = on_host;
}

}  // namespace isoctx::detail
