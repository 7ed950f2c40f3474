#include <isoctx/isoctx.hpp>
#include <vector>

int main() try {
  const std::vector numbers{1, 2, 3};
  isoctx::WorkerPool pool{{.threads = 2}};
  auto back = pool.submit([&](isoctx::Workspace& gpu) { return gpu.download(gpu.upload(numbers)); });
  return back.get() == numbers ? 0 : 1;
} catch (const isoctx::Unavailable&) {
  return 77;
}
