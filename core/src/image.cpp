#include <isoctx/detail/driver.hpp>
#include <isoctx/detail/image.hpp>

namespace isoctx::detail {

CUlibrary Image::load() const {
  Image scratch = *this;  // The driver writes results into the option values.
  CUlibrary library = nullptr;
  driver().LibraryLoadData(&library, code, scratch.jit_options.data(), scratch.jit_values.data(),
                           static_cast<unsigned>(jit_options.size()), scratch.options.data(),
                           scratch.values.data(), static_cast<unsigned>(options.size()));
  return library;
}

}  // namespace isoctx::detail
