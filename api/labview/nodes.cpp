#include "nodes.hpp"

#include <map>
#include <mutex>

#include "runtime/client.hpp"

namespace sluice::labview {
namespace {

using namespace std::chrono_literals;

/// A small frame ends sooner than a sleep would.
constexpr Duration eager_time = 300us;
/// Later looks are an eighth of the wait apart, up to this, so that a long wait costs next to no CPU.
constexpr Duration longest_pause = 2ms;
constexpr std::chrono::nanoseconds closing_time = 2s;

struct Node {
    std::atomic<bool> is_aborted = false;
    EventCount aborted;
    // Under the registry's mutex.
    int calls = 0;
    std::vector<Handle> sessions;
};

struct Registry {
    std::mutex mutex;
    std::map<std::uint64_t, std::shared_ptr<Node>> nodes;
    std::uint64_t last_id = 0;

    /// With the mutex held. Null for a node with no callbacks.
    Expected<std::shared_ptr<Node>> find(const std::uint64_t* instance) {
        if (instance == nullptr || *instance == 0) return std::shared_ptr<Node>();
        if (const auto found = nodes.find(*instance); found != nodes.end()) return found->second;
        return failure(Code::invalid_argument, "the instance ", Hex{*instance},
                       " is not reserved: pass the node's Instance Data Pointer, or 0");
    }
};

Registry& registry() {
    static auto* const instance = new Registry;
    return *instance;
}

/// A call in progress. An abort holds until the last of the node's calls has returned.
class Visit {
public:
    Visit() = default;
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit() {
        if (!node_) return;
        const std::lock_guard lock(registry().mutex);
        if (--node_->calls == 0) node_->is_aborted = false;
    }

    Status begin(const std::uint64_t* instance) {
        const std::lock_guard lock(registry().mutex);
        SLUICE_LET(found, registry().find(instance));
        node_ = std::move(found);
        if (node_) ++node_->calls;
        return {};
    }

    /// False if the node has been aborted.
    [[nodiscard]] bool pause_until(Time end) const {
        if (node_) return !node_->aborted.wait([this] { return node_->is_aborted.load(); }, end);
        EventCount().wait([] { return false; }, end);
        return true;
    }

private:
    std::shared_ptr<Node> node_;
};

void wake_aborted(Node& node) {
    node.is_aborted = true;
    node.aborted.notify();
}

Status unreserve(std::uint64_t* instance) {
    SLUICE_TRY(api::require(instance, "instance"));
    std::unique_lock lock(registry().mutex);
    SLUICE_LET(node, registry().find(instance));
    if (!node) return {};
    registry().nodes.erase(std::exchange(*instance, 0));
    wake_aborted(*node);
    const std::vector<Handle> sessions = std::move(node->sessions);
    lock.unlock();
    for (const Handle session : sessions) std::ignore = close_session(session);
    return {};
}

}  // namespace

Status keep_trying(const std::uint64_t* instance, std::int32_t timeout,
                   const std::function<Status()>& attempt) {
    Visit visit;
    SLUICE_TRY(visit.begin(instance));
    const Time start = Clock::now();
    const Time deadline = deadline_after(std::chrono::milliseconds(timeout));
    while (true) {
        Status status = attempt();
        if ((status.code() != Code::timeout && status.code() != Code::full) || has_passed(deadline))
            return status;
        const Time now = Clock::now();
        const bool is_eager = now - start < eager_time;
        if (is_eager) std::this_thread::yield();
        if (!visit.pause_until(
                is_eager ? at_once : std::min(deadline, now + std::min((now - start) / 8, longest_pause))))
            return failure(Code::aborted, "the VI was aborted while the call waited");
    }
}

Expected<Handle> open_session(const std::uint64_t* instance, const char* name) {
    sluice_client_options options{};
    options.struct_size = sizeof options;
    options.name = name;
    Handle session = 0;
    // First, so that a bad instance leaves a namesake open.
    Visit visit;
    SLUICE_TRY(visit.begin(instance));
    SLUICE_TRY(call(sluice_client_open, &options, &session));

    const std::lock_guard lock(registry().mutex);
    if (auto node = registry().find(instance); *node) {
        const runtime::Section section;
        std::erase_if((*node)->sessions,
                      [&](Handle old) { return section.try_find<runtime::Client>(old) == nullptr; });
        (*node)->sessions.push_back(session);
    }
    return session;
}

Status close_session(Handle session) { return call(sluice_client_close, session, closing_time.count()); }

}  // namespace sluice::labview

using namespace sluice;
using namespace sluice::labview;

int32_t sluice_lv_reserve(uint64_t* instance) {
    return node_call(0, [&] {
        SLUICE_TRY(api::require(instance, "instance"));
        const std::lock_guard lock(registry().mutex);
        if (!registry().nodes.contains(*instance)) {
            registry().nodes[registry().last_id + 1] = std::make_shared<Node>();
            *instance = ++registry().last_id;
        }
        registry().nodes[*instance]->is_aborted = false;
        return Status{};
    });
}

int32_t sluice_lv_unreserve(uint64_t* instance) {
    return node_call(0, [&] { return unreserve(instance); });
}

int32_t sluice_lv_abort(uint64_t* instance) {
    return node_call(0, [&] {
        const std::lock_guard lock(registry().mutex);
        SLUICE_LET(node, registry().find(instance));
        if (node) wake_aborted(*node);
        return Status{};
    });
}
