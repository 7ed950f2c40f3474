#include <spdlog/logger.h>
#include <spdlog/sinks/base_sink.h>
#include <spdlog/sinks/dist_sink.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <cstdlib>
#include <isoctx/detail/immortal.hpp>
#include <isoctx/log.hpp>
#include <memory>
#include <mutex>
#include <utility>

namespace isoctx {
namespace {

static_assert(static_cast<int>(LogLevel::off) == spdlog::level::off, "the two enumerations are in step");

class HostSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  explicit HostSink(LogSink callback) : sink_{std::move(callback)} {}

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    sink_(static_cast<LogLevel>(message.level), {message.payload.data(), message.payload.size()});
  }
  void flush_() override {}

  LogSink sink_;
};

spdlog::sink_ptr standard_error() {
  auto sink = std::make_shared<spdlog::sinks::stderr_sink_st>();
  sink->set_pattern("isoctx: %l: %v");
  return sink;
}

/// A logger outside spdlog's registry, so the host's set-up and ours never meet.
struct Log {
  Log() {
    outlet->add_sink(standard_error());
    logger.set_level(spdlog::level::warn);
    const char* name = std::getenv("ISOCTX_LOG");
    if (name == nullptr || *name == '\0') return;
    const auto level = spdlog::level::from_str(name);
    if (level != spdlog::level::off || std::string_view{name} == "off") {
      logger.set_level(level);
    } else {
      logger.warn("ISOCTX_LOG={} is not one of trace, debug, info, warn, error, critical and off", name);
    }
  }

  std::shared_ptr<spdlog::sinks::dist_sink_mt> outlet = std::make_shared<spdlog::sinks::dist_sink_mt>();
  spdlog::logger logger{"isoctx", outlet};
};

Log& the_log() { return detail::immortal<Log>(); }

}  // namespace

void set_log_level(LogLevel level) {
  the_log().logger.set_level(static_cast<spdlog::level::level_enum>(level));
}

void set_log_sink(LogSink sink) {
  the_log().outlet->set_sinks({sink ? std::make_shared<HostSink>(std::move(sink)) : standard_error()});
}

void detail::log(LogLevel level, std::string_view message) noexcept {
  the_log().logger.log(static_cast<spdlog::level::level_enum>(level), spdlog::string_view_t{message});
}

}  // namespace isoctx
