#pragma once

#include <complex>
#include <cstddef>
#include <cstdint>
#include <isoctx/workspace.hpp>
#include <span>

namespace isoctx {

/// A row or column number, counted from 0.
using SparseIndex = std::int32_t;

/// Where the entries of a square matrix are, by compressed rows, in host memory. The columns of a row may
/// come in any order, and one that is repeated counts as the sum of its entries.
struct CsrPattern {
  std::span<const SparseIndex> row_offsets;  ///< One more than there are rows, rising from 0.
  std::span<const SparseIndex> columns;
};

/// Hears of indices out of range, which kernels skip, so that the calls given them need not wait to find out.
/// Use it with one workspace.
class IndexCheck {
 public:
  explicit IndexCheck(const Workspace& gpu);

  /// Waits for `gpu`, then throws InvalidArgument if a bad index was met since the last call.
  void finish(Workspace& gpu);

  /// Where kernels report.
  [[nodiscard]] std::uint64_t* get() noexcept { return fault_.data(); }

 private:
  PinnedBuffer<std::uint64_t> fault_;
};

/// One or more complex matrices of one shape, called frames, as lists of entries in host memory. A frame's
/// entries may come in any order, and those at one position are summed.
struct HostCoo {
  std::span<const SparseIndex> rows;
  std::span<const SparseIndex> columns;
  std::span<const std::complex<float>> values;
  /// Frame f has the entries from frame_offsets[f] up to frame_offsets[f + 1]. Empty for a single frame.
  std::span<const std::size_t> frame_offsets{};
};

/// The same in device memory.
struct DeviceCoo {
  DeviceSpan<const SparseIndex> rows;
  DeviceSpan<const SparseIndex> columns;
  DeviceSpan<const std::complex<float>> values;
  std::span<const std::size_t> frame_offsets{};  ///< In host memory, and read before a call returns.
  /// With none, a call waits for its kernels, and throws if they met an index out of range.
  IndexCheck* check = nullptr;
};

struct MatrixShape {
  std::size_t rows = 0;
  std::size_t columns = 0;

  friend bool operator==(const MatrixShape&, const MatrixShape&) = default;
};

/// Frames kept on the device by rows and by columns, for matrices that are used many times. Products with
/// them use no atomics, and so are the same bit for bit in every run.
///
/// Any number of workspaces may use one at once if their contexts share its memory, so it works inside
/// ReadOnly. It is freed in the order of the workspace that made it: others' work on it must have ended.
class StoredMatrices {
 public:
  /// One ordering of the entries. Line i of frame f starts at offsets[f * lines + i].
  struct Compressed {
    Buffer<std::uint32_t> offsets;
    Buffer<SparseIndex> indices;
    Buffer<std::complex<float>> values;
  };

  /// Complete on return. The entries of all frames, their rows and their columns must each be under 2^31.
  StoredMatrices(Workspace& gpu, MatrixShape shape, const DeviceCoo& entries);
  StoredMatrices(Workspace& gpu, MatrixShape shape, const HostCoo& entries);

  [[nodiscard]] MatrixShape shape() const noexcept { return shape_; }
  [[nodiscard]] std::size_t frames() const noexcept { return frames_; }
  [[nodiscard]] const Compressed& by_row() const noexcept { return by_row_; }
  [[nodiscard]] const Compressed& by_column() const noexcept { return by_column_; }

 private:
  MatrixShape shape_;
  std::size_t frames_;
  Compressed by_row_;
  Compressed by_column_;
};

}  // namespace isoctx
