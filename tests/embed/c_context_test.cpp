#include <isoctx/isoctx.h>

#include <isoctx/detail/c_interface.hpp>
#include <ranges>
#include <string>
#include <thread>

#include "support/gpu_test.hpp"

namespace isoctx::test {
namespace {

class CInterface : public GpuTest {
 protected:
  static isoctx_context* make(int model) {
    const isoctx_options options{.model = model, .only_isoctx_launches = 1};
    isoctx_context* context = nullptr;
    EXPECT_EQ(isoctx_context_create(&options, &context), ISOCTX_OK) << isoctx_last_error();
    return context;
  }

  static std::string refusal(isoctx_status status) {
    return status == ISOCTX_INVALID_ARGUMENT ? isoctx_last_error() : "";
  }
};

TEST_F(CInterface, NestsGuardsOfEachModelThatOutliveTheirHandles) {
  const std::pair<int, const char*> models[]{{ISOCTX_SHARED, "shared"},
                                             {ISOCTX_ISOLATED, "isolated"},
                                             {ISOCTX_LIGHT, "light"},
                                             {ISOCTX_PARTITIONED, "partitioned"}};
  for (const auto& [model, name] : models) {
    isoctx_context* context = make(model);
    ASSERT_EQ(isoctx_guard_begin(context), ISOCTX_OK);
    EXPECT_EQ(isoctx_context_synchronize(context), ISOCTX_OK);
    isoctx_context_destroy(context);
  }
  for (const auto& [model, name] : models | std::views::reverse) {
    EXPECT_THAT(Domain::current()->name(), testing::StartsWith(name));
    EXPECT_EQ(current_context(), Domain::current()->get());
    EXPECT_EQ(isoctx_guard_end(), ISOCTX_OK);
  }
  EXPECT_THAT(refusal(isoctx_guard_end()), testing::HasSubstr("no guard"));
}

TEST_F(CInterface, KeepsGuardsAndMessagesToTheirThread) {
  isoctx_context* context = make(ISOCTX_LIGHT);
  ASSERT_EQ(isoctx_guard_begin(nullptr), ISOCTX_INVALID_ARGUMENT);
  std::thread{[context] {
    EXPECT_STREQ(isoctx_last_error(), "");
    EXPECT_EQ(isoctx_guard_begin(context), ISOCTX_OK);
    isoctx_context_destroy(context);
  }}.join();
  EXPECT_STREQ(isoctx_last_error(), "the context is null");
  EXPECT_EQ(isoctx_guard_end(), ISOCTX_INVALID_ARGUMENT);
}

TEST_F(CInterface, RefusesBadInputByNameAndLeavesTheResultNull) {
  using testing::HasSubstr;
  const auto creating = [](isoctx_options options) {
    auto* context = reinterpret_cast<isoctx_context*>(&options);
    std::string message = refusal(isoctx_context_create(&options, &context));
    EXPECT_EQ(context, nullptr);
    return message;
  };
  int devices = 0;
  ASSERT_EQ(isoctx_device_count(&devices), ISOCTX_OK);
  EXPECT_THAT(creating({.model = 5}), HasSubstr("isoctx_model"));
  EXPECT_THAT(creating({.device = devices}), HasSubstr("device"));
  EXPECT_THAT(creating({.multiprocessors = -1}), HasSubstr("multiprocessors"));
  EXPECT_THAT(refusal(isoctx_context_create(nullptr, nullptr)), HasSubstr("is null"));
  EXPECT_THAT(refusal(isoctx_workspace_synchronize(nullptr)), HasSubstr("is null"));
}

TEST_F(CInterface, WorksOnAStreamOfItsOwnContextAlone) {
  isoctx_workspace* workspace = nullptr;
  for (const int model : {ISOCTX_SHARED, ISOCTX_ISOLATED}) {
    isoctx_context* context = make(model);
    EXPECT_EQ(isoctx_workspace_on_stream(context, gpu().stream().get(), &workspace),
              model == ISOCTX_SHARED ? ISOCTX_OK : ISOCTX_WRONG_CONTEXT);
    isoctx_context_destroy(context);
    isoctx_workspace_destroy(workspace);
  }
}

TEST(CStatus, IsThatOfTheExceptionWhateverItsType) {
  const auto status_of = [](const auto& thrown) { return detail::c::call([&] { throw thrown; }); };
  EXPECT_EQ(status_of(Unavailable{""}), ISOCTX_UNAVAILABLE);
  EXPECT_EQ(status_of(ContextLost{""}), ISOCTX_CONTEXT_LOST);
  EXPECT_EQ(status_of(OutOfMemory{"", 0}), ISOCTX_OUT_OF_MEMORY);
  EXPECT_EQ(status_of(std::bad_alloc{}), ISOCTX_OUT_OF_MEMORY);
  EXPECT_EQ(status_of(DeviceFault{"", 0}), ISOCTX_DEVICE_FAULT);
  EXPECT_EQ(status_of(CudaError{"", 0}), ISOCTX_CUDA_ERROR);
  EXPECT_EQ(status_of(42), ISOCTX_FAILED);
}

}  // namespace
}  // namespace isoctx::test
