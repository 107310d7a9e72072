#include "nodes.hpp"

#include <map>
#include <mutex>

#include "runtime/objects/client.hpp"

namespace sluice::labview {
namespace {

using namespace std::chrono_literals;

/// A small frame ends sooner than a sleep would.
constexpr Duration eager_time = 300us;
/// Later looks are an eighth of the wait apart, up to this, so that a long wait costs next to no CPU.
constexpr Duration longest_pause = 2ms;
constexpr std::chrono::nanoseconds closing_time = 10s;
constexpr std::chrono::nanoseconds aborting_time = 2s;

/// LabVIEW counts a call as begun a moment before Sluice sees it, so an abort also ends those that begin this
/// soon after it, unless the node has been reserved afresh.
constexpr Duration abort_reach = 1s;
constexpr Duration abort_lifetime = 1min;

/// A node is only a number until it has been aborted or has a session, so a host that unloads the library
/// without unreserving leaks nothing.
struct Registry {
    std::atomic<std::uint64_t> last_node = 0;
    std::mutex mutex;
    std::map<std::uint64_t, Time> aborts;
    std::multimap<std::uint64_t, Handle> sessions;
    std::size_t sessions_when_pruned = 0;
    EventCount aborted;
};

Registry& registry() {
    static auto* const instance = new Registry;
    return *instance;
}

/// 0 for a node with no callbacks.
Expected<std::uint64_t> node_of(const std::uint64_t* instance) {
    const std::uint64_t node = instance != nullptr ? *instance : 0;
    if (node <= registry().last_node) return node;
    return failure(Code::invalid_argument, "the instance ", Hex{node},
                   " is not reserved: pass the node's Instance Data Pointer, or 0");
}

bool is_aborted(std::uint64_t node, Time call_start) {
    const std::lock_guard lock(registry().mutex);
    const auto found = registry().aborts.find(node);
    return found != registry().aborts.end() && found->second + abort_reach >= call_start;
}

Status unreserve(std::uint64_t* instance) {
    SLUICE_LET(node, node_of(instance));
    if (node == 0) return {};
    *instance = 0;
    std::unique_lock lock(registry().mutex);
    registry().aborts.erase(node);
    while (const auto entry = registry().sessions.extract(node)) {
        lock.unlock();
        // The VI has stopped with its session open.
        std::ignore = call(sluice_client_cancel, entry.mapped(), SLUICE_CANCEL_ALL);
        std::ignore = call(sluice_client_close, entry.mapped(), aborting_time.count());
        lock.lock();
    }
    return {};
}

}  // namespace

Status keep_trying(const std::uint64_t* instance, std::int32_t timeout,
                   const std::function<Status()>& attempt) {
    SLUICE_LET(node, node_of(instance));
    const Time start = Clock::now();
    const Time deadline = deadline_after(std::chrono::milliseconds(timeout));
    while (true) {
        Status status = attempt();
        if ((status.code() != Code::timeout && status.code() != Code::full) || has_passed(deadline))
            return status;
        const Time now = Clock::now();
        const bool is_eager = now - start < eager_time;
        if (is_eager) std::this_thread::yield();
        const Time next =
            is_eager ? at_once : std::min(deadline, now + std::min((now - start) / 8, longest_pause));
        if (registry().aborted.wait([&] { return node != 0 && is_aborted(node, start); }, next))
            return failure(Code::aborted, "the VI was aborted while the call waited");
    }
}

Expected<Handle> open_session(const std::uint64_t* instance, const char* name) {
    sluice_client_options options{};
    options.struct_size = sizeof options;
    options.name = name;
    Handle session = 0;
    SLUICE_LET(node, node_of(instance));
    SLUICE_TRY(call(sluice_client_open, &options, &session));

    const std::lock_guard lock(registry().mutex);
    const runtime::ReadSection section;
    if (registry().sessions.size() >= 2 * registry().sessions_when_pruned) {
        std::erase_if(registry().sessions, [&](const auto& entry) {
            return section.try_find<runtime::Client>(entry.second) == nullptr;
        });
        registry().sessions_when_pruned = registry().sessions.size();
    }
    if (node != 0) registry().sessions.emplace(node, session);
    return session;
}

Status close_session(Handle session) { return call(sluice_client_close, session, closing_time.count()); }

}  // namespace sluice::labview

using namespace sluice;
using namespace sluice::labview;

int32_t sluice_lv_reserve(uint64_t* instance) {
    return node_call(0, [&] {
        SLUICE_TRY(api::require(instance, "instance"));
        if (*instance == 0) *instance = ++registry().last_node;
        const std::lock_guard lock(registry().mutex);
        registry().aborts.erase(*instance);
        return Status{};
    });
}

int32_t sluice_lv_unreserve(uint64_t* instance) {
    return node_call(0, [&] { return unreserve(instance); });
}

int32_t sluice_lv_abort(uint64_t* instance) {
    return node_call(0, [&] {
        SLUICE_LET(node, node_of(instance));
        if (node == 0) return Status{};
        {
            const Time now = Clock::now();
            const std::lock_guard lock(registry().mutex);
            std::erase_if(registry().aborts,
                          [&](const auto& entry) { return entry.second + abort_lifetime < now; });
            registry().aborts[node] = now;
        }
        registry().aborted.notify();
        return Status{};
    });
}
