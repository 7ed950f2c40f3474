// Every library is taken to be support/kernels.cu, whose kernels have host twins here.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <string_view>
#include <thread>

#include "calls.hpp"
#include "machine.hpp"
#include "support/kernels.hpp"

namespace simulated {
namespace {

int& total(CUlibrary library) {
  auto& totals = machine().libraries[library].totals;
  return totals.try_emplace(current().id, isoctx::test::initial_total).first->second;
}

void hold(int* gate) {
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::nanoseconds{isoctx::test::longest_hold_ns};
  int closed = isoctx::test::gate_closed;
  while (std::atomic_ref{*gate} == closed && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  }
  std::atomic_ref{*gate}.compare_exchange_strong(closed, isoctx::test::gate_timed_out);
}

std::function<void()> bind(const CUkern_st& kernel, unsigned threads, void** arguments) {
  const auto number = [&](int i) { return *static_cast<int*>(arguments[i]); };
  const auto array = [&](int i) { return *static_cast<int**>(arguments[i]); };
  if (kernel.name == "add") {
    return [&sum = total(kernel.library), amount = number(0)] { std::atomic_ref{sum} += amount; };
  }
  if (kernel.name == "fill")
    return [to = array(0), value = number(1), threads] { std::fill_n(to, threads, value); };
  if (kernel.name == "hold") return [gate = array(0)] { hold(gate); };
  require(kernel.name == "fail", CUDA_ERROR_NOT_SUPPORTED);
  return [] { machine().faulted = true; };
}

}  // namespace

void LibraryLoadData(CUlibrary* library, const void* code, CUjit_option* /*jit_options*/,
                     void** /*jit_values*/, unsigned /*jit_count*/, CUlibraryOption* /*options*/,
                     void** /*values*/, unsigned /*count*/) {
  *library = machine().libraries.add(static_cast<const char*>(code));
}

void LibraryUnload(CUlibrary library) {
  for (const auto& [context, owner] : machine().contexts.all()) {
    if (machine().libraries[library].totals.contains(context->id)) {
      wait(end_of(context));
      break;
    }
  }
  machine().libraries.remove(library);
}

void LibraryGetGlobal(CUdeviceptr* start, std::size_t* bytes, CUlibrary library, const char* name) {
  require(std::string_view{name} == "total", CUDA_ERROR_NOT_FOUND);
  *start = isoctx::detail::address(&total(library));
  *bytes = sizeof(int);
}

void LibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  require(machine().libraries[library].code.find(std::string{".entry "} + name + "(") != std::string::npos,
          CUDA_ERROR_NOT_FOUND);
  *kernel = &library->kernels.try_emplace(name, CUkern_st{library, name}).first->second;
}

void KernelGetFunction(CUfunction* function, CUkernel kernel) {
  *function = reinterpret_cast<CUfunction>(kernel);
}
void KernelGetName(const char** name, CUkernel kernel) { *name = kernel->name.c_str(); }
void FuncGetAttribute(int* value, CUfunction_attribute /*which*/, CUfunction /*function*/) { *value = 0; }
void FuncSetAttribute(CUfunction /*function*/, CUfunction_attribute /*which*/, int /*value*/) {}

void LaunchKernel(CUfunction function, unsigned /*blocks_x*/, unsigned /*blocks_y*/, unsigned /*blocks_z*/,
                  unsigned threads, unsigned /*threads_y*/, unsigned /*threads_z*/, unsigned /*shared_bytes*/,
                  CUstream stream, void** arguments, void** /*extra*/) {
  enqueue(stream, bind(*reinterpret_cast<CUkernel>(function), threads, arguments));
}

}  // namespace simulated
