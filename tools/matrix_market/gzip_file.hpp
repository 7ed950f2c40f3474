#pragma once

#include <zlib.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <isoctx/error.hpp>
#include <memory>
#include <streambuf>
#include <string>

namespace isoctx::tools {

/// The bytes of a file, unpacked if it is gzip. A failure to open or read it throws InvalidArgument.
class GzipFile : public std::streambuf {
 public:
  explicit GzipFile(const std::string& path) : file_{gzopen(path.c_str(), "rbe"), gzclose} {
    if (!file_) throw InvalidArgument{"cannot read " + path + ": " + std::strerror(errno)};
  }

 private:
  int_type underflow() override {
    const int size = gzread(file_.get(), block_.data(), static_cast<unsigned>(block_.size()));
    int status = Z_OK;
    const char* path_and_cause = gzerror(file_.get(), &status);
    if (status != Z_OK) throw InvalidArgument{std::string{"cannot read "} + path_and_cause};
    setg(block_.data(), block_.data(), block_.data() + size);
    return size > 0 ? traits_type::to_int_type(block_[0]) : traits_type::eof();
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::array<char, 1 << 16> block_{};
};

}  // namespace isoctx::tools
