// Which file a trace may be written to.
#pragma once

#include "workers/base/platform/output_file.hpp"

namespace sluice::trace {

/// What `sluice run` has named the processes that it starts. Empty outside it.
std::string current_run();

/// Fails if the file cannot be written, or holds something other than a trace. It is created, but not
/// changed.
Status check_file(const std::string& path);

/// Opens and empties the file. If that would lose anything but the trace of an earlier run, it takes a name
/// with the process's id added instead.
Status claim_file(const std::string& path, platform::OutputFile& file);

}  // namespace sluice::trace
