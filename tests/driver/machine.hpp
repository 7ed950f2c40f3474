#pragma once

#include <cuda.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace simulated {

/// What an entry point throws to return a status.
struct Status {
  CUresult code;
};

inline void require(bool condition, CUresult otherwise) {
  if (!condition) throw Status{otherwise};
}

/// Points in streams, all of which must be reached.
using Points = std::vector<std::shared_future<void>>;

class Lane;

inline constexpr int device_count = 2;
inline constexpr unsigned multiprocessors = 32;
inline constexpr unsigned granule = 8;
inline constexpr std::size_t device_bytes = std::size_t{64} << 30U;
inline constexpr std::size_t context_bytes = std::size_t{512} << 20U;

struct Allocation {
  std::size_t bytes;
  CUmemorytype type;
  CUcontext context;  ///< Null for pool memory.
  int device;
};

}  // namespace simulated

struct CUstream_st {
  CUcontext context;
  unsigned flags;
  CUgreenCtx green = nullptr;
  std::shared_ptr<simulated::Lane> lane{};
  simulated::Points end{};
};

struct CUctx_st {
  CUdevice device;
  unsigned long long id = 0;  ///< 0 while a primary context is inactive.
  std::size_t retains = 0;
  CUgreenCtx green = nullptr;  ///< Set in the context that stands for a green one.
  CUstream_st legacy{this, 0};
};

struct CUgreenCtx_st {
  CUctx_st as_context;
};

struct CUevent_st {
  CUcontext context;
  simulated::Points points{};
};

struct CUmemPoolHandle_st {};

struct CUkern_st {
  CUlibrary library;
  std::string name;
};

struct CUlib_st {
  std::string code;
  std::map<std::string, CUkern_st> kernels{};
  /// The module's one global, for each context id.
  std::map<unsigned long long, int> totals{};
};

namespace simulated {

/// Owns the live objects of one kind, and catches the use of dead ones.
template <class T>
class Table {
 public:
  template <class... Args>
  T* add(Args... args) {
    std::unique_ptr<T> object{new T{args...}};
    return objects_.emplace(object.get(), std::move(object)).first->first;
  }
  T& operator[](T* handle) const;
  void remove(T* handle) { objects_.erase(&(*this)[handle]); }
  void remove_if(auto doomed) {
    std::erase_if(objects_, [&](const auto& entry) { return doomed(*entry.first); });
  }
  [[nodiscard]] bool contains(T* handle) const { return objects_.contains(handle); }
  [[nodiscard]] const auto& all() const { return objects_; }

 private:
  std::map<T*, std::unique_ptr<T>> objects_;
};

struct Capture {
  CUstream stream;
  bool broken = false;
};

/// All state. Entry points run under `mutex`, except while they wait.
struct Machine {
  std::mutex mutex;
  unsigned long long last_id = 0;
  std::size_t misuses = 0;
  std::atomic<bool> faulted = false;
  Table<CUctx_st> contexts;
  std::vector<CUcontext> primaries{contexts.add(0), contexts.add(1)};
  Table<CUgreenCtx_st> greens;
  Table<CUstream_st> streams;
  Table<CUevent_st> events;
  Table<CUmemPoolHandle_st> pools;
  Table<CUlib_st> libraries;
  std::map<CUdeviceptr, Allocation> allocations;
  std::optional<Capture> capture;  ///< There is one at most.
  Points orphans;                  ///< The last work of destroyed streams.
};

Machine& machine();

template <class T>
T& Table<T>::operator[](T* handle) const {
  if (!contains(handle)) ++machine().misuses;
  require(contains(handle), CUDA_ERROR_INVALID_HANDLE);
  return *handle;
}

/// The current context; for a green one, its primary.
CUctx_st& current();
/// The current green context, or null.
CUgreenCtx current_green();

CUstream_st& stream_of(CUstream handle);
/// Queues `work` after the stream's, after `also`, and after what the legacy stream's rule demands.
void enqueue(CUstream handle, std::function<void()> work, Points also = {});
/// The end of all work in a context, or in every context for null.
Points end_of(CUcontext context);
void wait(const Points& points);

/// Fails the call and breaks the capture, if there is one.
void disturb_capture(bool of_other_contexts_too);
void admit_during_capture(std::string_view name);

void release(CUdeviceptr start);

}  // namespace simulated
