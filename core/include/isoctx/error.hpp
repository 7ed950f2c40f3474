#pragma once

#include <cuda.h>

#include <source_location>
#include <stdexcept>
#include <string>
#include <string_view>

namespace isoctx {

/// The base of everything that isoctx throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The caller's input was refused before any work was queued.
class InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// A resource was given to a context that it does not belong to. Both contexts keep working.
class WrongContext : public InvalidArgument {
 public:
  using InvalidArgument::InvalidArgument;
};

/// This process cannot do what was asked: it has no driver, no device, or no support for a model.
class Unavailable : public Error {
 public:
  using Error::Error;
};

/// The context was reset or destroyed behind isoctx's back, or stayed behind in the parent of a fork.
class ContextLost : public Error {
 public:
  using Error::Error;
};

/// A call into the driver, the runtime or a CUDA library failed.
class CudaError : public Error {
 public:
  CudaError(const std::string& message, int status) : Error{message}, status_{status} {}

  /// The code that the call returned, in the enumeration of its own library.
  [[nodiscard]] int status() const noexcept { return status_; }

 private:
  int status_;
};

/// Device or pinned memory ran out. The context keeps working.
class OutOfMemory : public CudaError {
 public:
  using CudaError::CudaError;
};

/// A kernel faulted. That ends every context in the process, which must restart.
class DeviceFault : public CudaError {
 public:
  using CudaError::CudaError;
};

namespace detail {

struct Failure {
  std::string_view call;  ///< Empty if only `where` is known.
  std::source_location where;
  int status;
  std::string_view status_name;
  CUresult kind;  ///< The driver's nearest code, which selects the exception's type and the cure.
};

[[noreturn]] void raise(const Failure& failure);
[[noreturn]] void raise(CUresult status, std::string_view call, std::source_location where);

}  // namespace detail

/// Throws unless `status` is success. The message names `call`, or else the caller's file and line.
/// runtime.hpp, cublas.hpp, cusparse.hpp, cufft.hpp and cusolver.hpp add an overload each.
inline void check(CUresult status, std::string_view call = {},
                  std::source_location where = std::source_location::current()) {
  if (status != CUDA_SUCCESS) detail::raise(status, call, where);
}

}  // namespace isoctx
