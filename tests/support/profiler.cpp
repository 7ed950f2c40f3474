// Stands in for a profiler when NVTX_INJECTION64_PATH names it, and prints the marks that it is sent.

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <nvtx3/nvToolsExtCuda.h>

#include <cstdio>

namespace {

int push(const char* name) { return std::fprintf(stderr, "[%s ", name); }
int pop() { return std::fputs("]", stderr); }
void name(void* /*handle*/, const char* text) { std::fprintf(stderr, "(%s)", text); }

}  // namespace

extern "C" int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table) {
  const auto* callbacks = static_cast<const NvtxExportTableCallbacks*>(get_table(NVTX_ETID_CALLBACKS));
  const auto attach = [&](NvtxCallbackModule module, int call, auto function) {
    NvtxFunctionTable table = nullptr;
    unsigned size = 0;
    callbacks->GetModuleFunctionTable(module, &table, &size);
    *table[call] = reinterpret_cast<NvtxFunctionPointer>(function);
  };
  attach(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePushA, push);
  attach(NVTX_CB_MODULE_CORE, NVTX_CBID_CORE_RangePop, pop);
  attach(NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_NameCuContextA, name);
  attach(NVTX_CB_MODULE_CUDA, NVTX_CBID_CUDA_NameCuStreamA, name);
  return 1;
}
