// What Sluice keeps for one Call Library Function node, between its Reserve and Unreserve callbacks.
#pragma once

#include <functional>

#include "calls.hpp"

namespace sluice::labview {

/// Calls `attempt`, which must not wait, until it gives neither a timeout nor "full", the time is up, or the
/// node is aborted.
Status keep_trying(const std::uint64_t* instance, std::int32_t timeout,
                   const std::function<Status()>& attempt);

/// The same for a function of sluice.h, as a whole LabVIEW call.
template <class Function, class... Arguments>
std::int32_t patient_call(const std::uint64_t* instance, std::int32_t timeout, Function function,
                          Handle subject, Arguments... arguments) {
    return node_call(subject, [&] {
        return keep_trying(instance, timeout, [&] { return call(function, subject, arguments...); });
    });
}

/// Opens a session that the node's Unreserve closes.
Expected<Handle> open_session(const std::uint64_t* instance, const char* name);
Status close_session(Handle session);

}  // namespace sluice::labview
