#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <isoctx/device.hpp>
#include <memory>

namespace isoctx::detail {

class HandlePool;
class Neighbourhood;
class Partitions;
class PinnedCache;

/// A CUcontext, with what its domains share: the memory pool, pinned pages and library handles. There is
/// one of these for each CUcontext that isoctx uses, however the context was come by. Thread-safe.
class NativeContext {
 public:
  /// A device's primary context, retained.
  [[nodiscard]] static std::shared_ptr<NativeContext> primary(const Device& device);
  /// A new context.
  [[nodiscard]] static std::shared_ptr<NativeContext> create(const Device& device);
  /// A context that the caller keeps alive.
  [[nodiscard]] static std::shared_ptr<NativeContext> borrow(CUcontext context);
  /// Null unless isoctx is using this live context.
  [[nodiscard]] static std::shared_ptr<NativeContext> find(CUcontext context);

  ~NativeContext();
  NativeContext(const NativeContext&) = delete;
  NativeContext& operator=(const NativeContext&) = delete;

  [[nodiscard]] CUcontext get() const noexcept { return handle_.get(); }
  /// The driver's id, which unlike the address is never reused and changes at a reset.
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  [[nodiscard]] const Device& device() const noexcept { return device_; }
  /// Whether it came from create().
  [[nodiscard]] bool created() const noexcept { return created_; }

  /// Throws ContextLost if the context was reset, after which none of its handles may be touched.
  void require_alive() const;

  [[nodiscard]] CUmemoryPool memory() const noexcept { return memory_; }
  [[nodiscard]] PinnedCache& pinned() const noexcept { return *pinned_; }
  [[nodiscard]] HandlePool& handles() const noexcept { return *handles_; }
  [[nodiscard]] Neighbourhood& neighbourhood() const noexcept { return *neighbourhood_; }
  [[nodiscard]] Partitions& partitions() const noexcept { return *partitions_; }

 private:
  using Handle = std::unique_ptr<CUctx_st, std::function<void(CUcontext)>>;

  NativeContext(Handle handle, const Device& device);
  [[nodiscard]] static std::shared_ptr<NativeContext> find_or_add(Handle handle, const Device& device);

  Handle handle_;
  std::uint64_t id_;
  const Device& device_;
  bool created_ = false;
  std::unique_ptr<PinnedCache> pinned_;
  std::unique_ptr<HandlePool> handles_;
  std::unique_ptr<Neighbourhood> neighbourhood_;
  std::unique_ptr<Partitions> partitions_;
  CUmemoryPool memory_;
};

/// The device of any live context.
[[nodiscard]] const Device& device_of(CUcontext context);

}  // namespace isoctx::detail
