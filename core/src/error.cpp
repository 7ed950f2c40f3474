#include <fmt/core.h>

#include <isoctx/detail/clean_up.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/domain.hpp>
#include <isoctx/error.hpp>
#include <isoctx/log.hpp>

namespace isoctx::detail {
namespace {

bool is_device_fault(CUresult kind) {
  switch (kind) {
    case CUDA_ERROR_ASSERT:
    case CUDA_ERROR_ECC_UNCORRECTABLE:
    case CUDA_ERROR_HARDWARE_STACK_ERROR:
    case CUDA_ERROR_ILLEGAL_ADDRESS:
    case CUDA_ERROR_ILLEGAL_INSTRUCTION:
    case CUDA_ERROR_INVALID_ADDRESS_SPACE:
    case CUDA_ERROR_INVALID_PC:
    case CUDA_ERROR_LAUNCH_FAILED:
    case CUDA_ERROR_LAUNCH_TIMEOUT:
    case CUDA_ERROR_MISALIGNED_ADDRESS:
      return true;
    default:
      return false;
  }
}

std::string_view cure(CUresult kind) {
  if (is_device_fault(kind)) {
    return "a kernel faulted, which ends every context, so the process must restart; compute-sanitizer "
           "finds the kernel";
  }
  switch (kind) {
    case CUDA_ERROR_OUT_OF_MEMORY:
      return "use smaller inputs, fewer contexts, or the light model";
    case CUDA_ERROR_NO_BINARY_FOR_GPU:
      return "the code has no image for this card; add its architecture to CMAKE_CUDA_ARCHITECTURES";
    case CUDA_ERROR_UNSUPPORTED_PTX_VERSION:
      return "the driver is older than the compiler; update it, or build for this card's architecture";
    case CUDA_ERROR_DEVICE_UNAVAILABLE:
    case CUDA_ERROR_CONTEXT_ALREADY_IN_USE:
      return "the device is in an exclusive or prohibited compute mode; end the process that holds it, and "
             "use a model with one CUcontext (shared or light)";
    case CUDA_ERROR_INVALID_CONTEXT:
      return "no context is current; make the call inside a ContextGuard";
    case CUDA_ERROR_INVALID_HANDLE:
      return "a stream, event or kernel was destroyed, or belongs to another context";
    case CUDA_ERROR_NOT_FOUND:
      return "check the name, which is mangled unless it is declared extern \"C\"";
    case CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES:
      return "launch fewer threads per block";
    default:
      return {};
  }
}

/// " on device 0 in light context 3", or as much of that as is known.
std::string place() {
  if (const Domain* domain = Domain::current()) {
    return fmt::format(" on device {} in {}", domain->device().ordinal, domain->name());
  }
  CUdevice device = 0;
  const Driver* table = loaded_driver();
  const bool known = table != nullptr && table->CtxGetDevice.unchecked(&device) == CUDA_SUCCESS;
  return known ? fmt::format(" on device {}", device) : "";
}

}  // namespace

void raise(const Failure& failure) {
  const std::string call =
      failure.call.empty() ? fmt::format("the call at {}:{}", failure.where.file_name(), failure.where.line())
                           : std::string{failure.call};
  std::string message =
      fmt::format("{} failed{} with {} ({})", call, place(), failure.status_name, failure.status);
  if (const auto advice = cure(failure.kind); !advice.empty()) message += fmt::format(": {}", advice);

  if (failure.kind == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory{message, failure.status};
  if (is_device_fault(failure.kind)) throw DeviceFault{message, failure.status};
  throw CudaError{message, failure.status};
}

void raise(CUresult status, std::string_view call, std::source_location where) {
  const char* name = nullptr;
  if (const Driver* table = loaded_driver()) table->GetErrorName.unchecked(status, &name);
  raise({call, where, status, name != nullptr ? name : "CUresult", status});
}

void report_clean_up_failure(std::string_view what) noexcept {
  const auto report = [what](LogLevel level, const char* why) {
    log(level, fmt::format("could not {}: {}", what, why));
  };
  // Where the whole context is gone there is nothing left to release, and its user has been told.
  try {
    throw;
  } catch (const DeviceFault& error) {
    report(LogLevel::debug, error.what());
  } catch (const ContextLost& error) {
    report(LogLevel::debug, error.what());
  } catch (const CudaError& error) {
    report(error.status() == CUDA_ERROR_DEINITIALIZED ? LogLevel::debug : LogLevel::warn, error.what());
  } catch (const std::exception& error) {
    report(LogLevel::warn, error.what());
  } catch (...) {
    report(LogLevel::warn, "an exception of unknown type");
  }
}

}  // namespace isoctx::detail
