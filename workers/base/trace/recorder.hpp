// The trace file. Threads add events to memory, and a helper writes them out. Any thread may call these.
#pragma once

#include <atomic>

#include "workers/base/platform/output_file.hpp"
#include "workers/base/status.hpp"
#include "workers/base/trace/event.hpp"

namespace sluice::trace {

inline constexpr std::uint64_t least_limit = 4096;
/// The most bytes of the file, and of the events that await the helper. The trace ends there.
inline std::atomic<std::uint64_t> limit = std::uint64_t{128} << 20U;

/// Finishes the file of an earlier call, and begins this one, unless the path is empty. An exit finishes it
/// too.
Status write_to(const std::string& path);

/// Counts the files, so that each gets its tracks' names. Zero while nothing is recorded.
std::uint32_t current_file();

/// Fills in the thread. The event is dropped unless that file is still being recorded.
void record(Event event, std::string_view names, std::uint32_t file = current_file()) noexcept;

/// What `sluice run` has named the processes that it starts. Empty outside it.
std::string current_run();

/// Fails if the file cannot be written, or holds something other than a trace. It is created, but not
/// changed.
Status check_file(const std::string& path);

/// Opens and empties the file. If that would lose anything but the trace of an earlier run, it takes a name
/// with the process's id added instead.
Status claim_file(const std::string& path, platform::OutputFile& file);

}  // namespace sluice::trace
