#pragma once

#include <array>
#include <complex>
#include <cstddef>
#include <isoctx/sparse.hpp>
#include <isoctx/workspace.hpp>
#include <optional>
#include <span>

#include "native.hpp"
#include "sparse_kernels.hpp"

namespace isoctx::detail {

/// A copy of host entries on the device. It goes on using their frame offsets.
class UploadedCoo {
 public:
  UploadedCoo(Workspace& gpu, const HostCoo& host)
      : rows_{gpu.upload(host.rows)},
        columns_{gpu.upload(host.columns)},
        values_{gpu.upload(host.values)},
        frame_offsets_{host.frame_offsets} {}

  [[nodiscard]] DeviceCoo view() const { return {rows_, columns_, values_, frame_offsets_}; }

 private:
  Buffer<SparseIndex> rows_;
  Buffer<SparseIndex> columns_;
  Buffer<std::complex<float>> values_;
  std::span<const std::size_t> frame_offsets_;
};

/// A DeviceCoo for the length of one call: what the host can check is checked, and kernels check the rest.
class CheckedCoo {
 public:
  CheckedCoo(const Workspace& gpu, MatrixShape shape, const DeviceCoo& coo);

  [[nodiscard]] const CooArrays& arrays() const noexcept { return arrays_; }
  /// Never empty.
  [[nodiscard]] std::span<const std::size_t> frame_offsets() const noexcept {
    return given_offsets_.empty() ? single_frame_ : given_offsets_;
  }
  [[nodiscard]] std::size_t frames() const noexcept { return frame_offsets().size() - 1; }

  /// Waits for the kernels' verdict, unless the caller has an IndexCheck for it.
  void finish(Workspace& gpu) {
    if (own_check_) own_check_->finish(gpu);
  }

 private:
  std::span<const std::size_t> given_offsets_;
  std::array<std::size_t, 2> single_frame_;
  std::optional<IndexCheck> own_check_;
  CooArrays arrays_{};
};

}  // namespace isoctx::detail
