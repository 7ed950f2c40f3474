#pragma once

#include <isoctx/module.hpp>
#include <isoctx/pinned_buffer.hpp>
#include <isoctx/workspace.hpp>
#include <string>

#include "support/kernels.hpp"

namespace isoctx::test {

/// The PTX of kernels.cu.
[[nodiscard]] const std::string& kernels_ptx();

/// Those kernels, with globals of their own.
class TestModule : public Module {
 public:
  TestModule() : Module{std::as_bytes(std::span{kernels_ptx()})} {}

  void add(const Workspace& gpu, int amount) const { launch(gpu, "add", {}, amount); }
  void fill(const Workspace& gpu, DeviceSpan<int> to, int value) const {
    launch(gpu, "fill", {.threads = {static_cast<unsigned>(to.size()), 1, 1}}, to.data(), value);
  }
  [[nodiscard]] int total(Workspace& gpu) const { return gpu.download(global<int>(gpu, "total")).at(0); }

  /// Loads every kernel for `gpu` now, since a load waits for running kernels.
  void warm_up(Workspace& gpu) const;
};

/// A slow kernel: it holds a workspace's stream until it is opened or destroyed, or for a few seconds.
class Gate {
 public:
  Gate(const TestModule& module, Workspace& gpu);
  ~Gate() { open(); }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;

  /// False if the kernel had given up, which means that the test waited for it. Thread-safe.
  bool open();
  [[nodiscard]] bool opened();

 private:
  PinnedBuffer<int> state_;
};

}  // namespace isoctx::test
