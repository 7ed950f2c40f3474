#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <isoctx/context.hpp>
#include <isoctx/detail/driver.hpp>
#include <isoctx/workspace.hpp>
#include <optional>
#include <ostream>
#include <string>

namespace isoctx {

inline void PrintTo(Model model, std::ostream* out) { *out << to_string(model); }

}  // namespace isoctx

namespace isoctx::test {

using detail::current_context;

/// Skips where no driver, real or simulated, shows a device. With ISOCTX_REQUIRE_GPU set it fails there.
/// Checks that the test leaves the current context as it found it.
class GpuTest : public ::testing::Test {
 protected:
  void SetUp() override;
  void TearDown() override;

  /// A workspace in a context of model(), made on first use.
  Workspace& gpu();
  [[nodiscard]] virtual Model model() const { return Model::shared; }
  /// What a test program needs for every model, having no hooks.
  [[nodiscard]] static Settings settings() { return {.launches = Launches::isoctx_only}; }
  [[nodiscard]] Context make_context() const { return Context{{.model = model(), .settings = settings()}}; }

 private:
  std::optional<CUcontext> before_;
  std::optional<Workspace> gpu_;
};

class ModelTest : public GpuTest, public ::testing::WithParamInterface<Model> {
 protected:
  [[nodiscard]] Model model() const override { return GetParam(); }
};

/// Matches a callable that throws an E whose message holds every one of `parts`.
template <class E, class... Parts>
auto throws(const Parts&... parts) {
  return ::testing::ThrowsMessage<E>(::testing::AllOf(::testing::_, ::testing::HasSubstr(parts)...));
}

}  // namespace isoctx::test

#define ISOCTX_FOR_EACH_MODEL(Suite)                                               \
  INSTANTIATE_TEST_SUITE_P(Models, Suite, ::testing::ValuesIn(isoctx::all_models), \
                           ::testing::PrintToStringParamName())
