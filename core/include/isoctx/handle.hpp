#pragma once

#include <cuda.h>

#include <concepts>
#include <memory>
#include <tuple>

namespace isoctx {

/// A library's handle that workspaces can pool: see Workspace::handle, and cublas.hpp for an example.
/// Its constructor, which takes the key, and its destructor run with the context current. `reset` binds it
/// to a stream and restores the library's defaults.
template <class H, class... Key>
concept PooledHandle = std::constructible_from<H, const Key&...> && (std::equality_comparable<Key> && ...) &&
                       requires(H handle, CUstream stream) { handle.reset(stream); };

namespace detail {

class AnyHandle {
 public:
  virtual ~AnyHandle() = default;
  virtual void reset(CUstream stream) = 0;
};

template <class H, class... Key>
struct KeyedHandle final : AnyHandle {
  explicit KeyedHandle(const Key&... values) : key{values...}, handle{values...} {}
  void reset(CUstream stream) override { handle.reset(stream); }

  std::tuple<Key...> key;
  H handle;
};

/// Says which handle is wanted, and makes it if there is none.
class HandleRequest {
 public:
  [[nodiscard]] virtual bool matches(const AnyHandle& handle) const = 0;
  [[nodiscard]] virtual std::unique_ptr<AnyHandle> make() const = 0;

 protected:
  ~HandleRequest() = default;
};

template <class H, class... Key>
class KeyedRequest final : public HandleRequest {
 public:
  using Handle = KeyedHandle<H, Key...>;

  explicit KeyedRequest(const Key&... key) : key_{key...} {}

  [[nodiscard]] bool matches(const AnyHandle& handle) const override {
    const auto* same_type = dynamic_cast<const Handle*>(&handle);
    return same_type != nullptr && same_type->key == key_;
  }
  [[nodiscard]] std::unique_ptr<AnyHandle> make() const override {
    return std::apply([](const Key&... key) { return std::make_unique<Handle>(key...); }, key_);
  }

 private:
  std::tuple<Key...> key_;
};

template <auto destroy>
struct DestroyWith {
  void operator()(auto* handle) const noexcept { destroy(handle); }
};

}  // namespace detail

/// Owns a library's pointer-like handle, such as `UniqueHandle<cudnnHandle_t, cudnnDestroy>`.
template <class Pointer, auto destroy>
using UniqueHandle = std::unique_ptr<std::remove_pointer_t<Pointer>, detail::DestroyWith<destroy>>;

}  // namespace isoctx
