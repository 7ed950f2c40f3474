#include <algorithm>
#include <array>
#include <cstdlib>
#include <optional>
#include <ranges>
#include <string_view>
#include <utility>

#include "calls.hpp"
#include "machine.hpp"
#include "simulated.hpp"

namespace simulated {
namespace {

struct Injection {
  std::string name;
  std::size_t countdown;
  CUresult status;
};

struct Ledger {
  std::map<std::string_view, std::size_t> calls;
  std::optional<Injection> injection;
};

Ledger& ledger() {
  static auto* const instance = new Ledger;
  return *instance;
}

bool mentions(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](auto word) { return name.find(word) != std::string_view::npos; });
}

void admit(std::string_view name) {
  ++ledger().calls[name];
  const bool bookkeeping = mentions(name, {"Current", "ErrorName", "CaptureMode", "GetId", "CtxGetDevice"});
  require(bookkeeping || !machine().faulted, CUDA_ERROR_ASSERT);
  admit_during_capture(name);

  auto& injection = ledger().injection;
  if (!injection) return;
  const bool releases = mentions(name, {"Destroy", "Free", "Release", "Unload"});
  const bool counts = injection->name.empty() ? !bookkeeping && !releases : injection->name == name;
  if (counts && --injection->countdown == 0) throw Status{std::exchange(injection, std::nullopt)->status};
}

template <auto function, const std::string_view& name, class... Args>
CUresult enter(Args... args) {
  const std::scoped_lock lock{machine().mutex};
  try {
    admit(name);
    function(args...);
    return CUDA_SUCCESS;
  } catch (const Status& status) {
    return status.code;
  }
}

#define SIMULATED_NAME(name, version) constexpr std::string_view name##_name = "cu" #name;
SIMULATED_CALLS(SIMULATED_NAME)

void* find(std::string_view wanted) {
#define SIMULATED_ENTRY(name, version) \
  {name##_name, reinterpret_cast<void*>(PFN_cu##name##_v##version{enter<name, name##_name>})},
  static const auto* const entries = new std::map<std::string_view, void*>{SIMULATED_CALLS(SIMULATED_ENTRY)};
  const auto entry = entries->find(wanted);
  return entry != entries->end() ? entry->second : nullptr;
}

}  // namespace

Machine& machine() {
  static auto* const instance = new Machine;
  return *instance;
}

Census census() {
  auto& all = machine();
  const std::scoped_lock lock{all.mutex};
  if (!all.faulted) wait(end_of(nullptr));
  Census census{.green_contexts = all.greens.all().size(),
                .streams = all.streams.all().size(),
                .events = all.events.all().size(),
                .allocations = all.allocations.size(),
                .pools = all.pools.all().size(),
                .libraries = all.libraries.all().size(),
                .misuses = all.misuses};
  for (const CUctx_st* context : all.contexts.all() | std::views::keys) {
    census.contexts += context->id != 0 ? 1 : 0;
    census.primary_retains += context->retains;
  }
  return census;
}

std::size_t calls(std::string_view name) {
  const std::scoped_lock lock{machine().mutex};
  const auto count = ledger().calls.find(name);
  return count != ledger().calls.end() ? count->second : 0;
}

void fail(std::string_view name, std::size_t nth, CUresult status) {
  const std::scoped_lock lock{machine().mutex};
  ledger().injection = {std::string{name}, nth, status};
}

bool disarm() {
  const std::scoped_lock lock{machine().mutex};
  return std::exchange(ledger().injection, std::nullopt).has_value();
}

}  // namespace simulated

/// `SIMULATED_LACKS` names an entry point to hide, as an older driver would.
CUresult cuGetProcAddress(const char* symbol, void** pfn, int /*cudaVersion*/, cuuint64_t /*flags*/,
                          CUdriverProcAddressQueryResult* symbolStatus) {
  const std::string_view name = symbol;
  const char* lacking = std::getenv("SIMULATED_LACKS");
  *pfn = name == "cuGetProcAddress" ? reinterpret_cast<void*>(cuGetProcAddress) : simulated::find(name);
  if (lacking != nullptr && name == lacking) *pfn = nullptr;
  if (symbolStatus != nullptr) {
    *symbolStatus = *pfn != nullptr ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
  }
  return CUDA_SUCCESS;
}
