#include "support/test_module.hpp"

#include <atomic>
#include <fstream>
#include <sstream>

#include "support/process.hpp"

namespace isoctx::test {

const std::string& kernels_ptx() {
  static const std::string text = [] {
    std::ifstream file;
    file.exceptions(std::ios::failbit);
    file.open(program_folder() / "../lib/test_kernels.ptx");
    return (std::ostringstream{} << file.rdbuf()).str();
  }();
  return text;
}

void TestModule::warm_up(Workspace& gpu) const {
  auto scratch = gpu.allocate<int>(1);
  add(gpu, 0);
  fill(gpu, scratch, 0);
  Gate{*this, gpu}.open();
  gpu.zero(scratch);
  std::ignore = gpu.download(scratch);
}

Gate::Gate(const TestModule& module, Workspace& gpu) : state_{gpu.allocate_pinned<int>(1)} {
  state_[0] = gate_closed;
  module.launch(gpu, "hold", {}, state_.data());
}

bool Gate::open() {
  int seen = gate_closed;
  return std::atomic_ref{state_[0]}.compare_exchange_strong(seen, gate_open) || seen == gate_open;
}

bool Gate::opened() { return std::atomic_ref{state_[0]} == gate_open; }

}  // namespace isoctx::test
