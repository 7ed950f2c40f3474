#pragma once

#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <thread>
#include <vector>

#include "support/gpu_test.hpp"
#include "system/files.hpp"

namespace isoctx::test {

/// A folder that lasts as long as this object.
class Scratch {
 public:
  Scratch() : folder_{std::filesystem::temp_directory_path() / "isoctx-test-XXXXXX"} {
    if (mkdtemp(folder_.data()) == nullptr) throw Error{"cannot make " + folder_};
  }
  ~Scratch() { std::filesystem::remove_all(folder_); }
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  [[nodiscard]] std::string path(const std::string& name) const { return folder_ + "/" + name; }
  [[nodiscard]] std::string read(const std::string& name) const {
    return tools::read_file(path(name), 1 << 20);
  }

  /// Returns the path.
  std::string write(const std::string& name, const std::string& text) const {
    std::ofstream{path(name), std::ios::binary} << text;
    return path(name);
  }

  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& entry : std::filesystem::directory_iterator{folder_})
      all.push_back(entry.path().filename());
    return all;
  }

 private:
  std::string folder_;
};

/// Whether the process with this number ends within ten seconds. A zombie has ended.
inline bool ends(const std::string& number) {
  for (int tries = 0; tries < 1000; ++tries) {
    std::string status;
    std::getline(std::ifstream{"/proc/" + std::to_string(std::stoi(number)) + "/stat"}, status);
    if (status.empty() || status.find(") Z") != std::string::npos) return true;
    std::this_thread::sleep_for(std::chrono::milliseconds{10});
  }
  return false;
}

}  // namespace isoctx::test
