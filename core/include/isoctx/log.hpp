#pragma once

#include <cstdint>
#include <functional>
#include <string_view>

namespace isoctx {

/// `ISOCTX_LOG` names the lowest level that is logged. The default, `warn`, is silent while all is well.
enum class LogLevel : std::uint8_t { trace, debug, info, warn, error, critical, off };

using LogSink = std::function<void(LogLevel, std::string_view)>;

/// Overrides `ISOCTX_LOG`. Thread-safe.
void set_log_level(LogLevel level);

/// Sends messages to `sink`, one at a time; an empty one restores standard error. Thread-safe.
/// The sink must not call isoctx.
void set_log_sink(LogSink sink);

namespace detail {

void log(LogLevel level, std::string_view message) noexcept;

}  // namespace detail
}  // namespace isoctx
