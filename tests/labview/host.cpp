#include "host.hpp"

#include <array>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>

namespace stand_in {
namespace {

using namespace std::chrono_literals;

/// Never destroyed: LabVIEW's threads outlive every library, and are not joined at exit.
class Pool {
public:
    Pool() {
        for (Member& member : members_) std::thread([this, &member] { serve(member); }).detach();
    }

    void run(const std::function<void()>& job) {
        std::unique_lock lock(mutex_);
        Member* member = nullptr;
        while ((member = &members_[random_() % members_.size()])->is_taken) {
        }
        member->is_taken = true;
        member->job = &job;
        member->changed.notify_all();
        member->changed.wait(lock, [&] { return member->job == nullptr; });
        member->is_taken = false;
    }

private:
    struct Member {
        bool is_taken = false;
        const std::function<void()>* job = nullptr;
        std::condition_variable changed;
    };

    [[noreturn]] void serve(Member& member) {
        std::unique_lock lock(mutex_);
        while (true) {
            member.changed.wait(lock, [&] { return member.job != nullptr; });
            lock.unlock();
            (*member.job)();
            lock.lock();
            member.job = nullptr;
            member.changed.notify_all();
        }
    }

    std::mutex mutex_;
    std::minstd_rand random_{std::random_device()()};
    /// More than any diagram here has loops.
    std::array<Member, 12> members_;
};

struct Events {
    std::mutex mutex;
    std::map<std::uint32_t, std::vector<UserEvent>> posted;
};

Events& events() {
    static auto* const all = new Events;
    return *all;
}

}  // namespace

void check(bool holds, const char* what, const char* file, int line) {
    if (holds) return;
    std::fprintf(stderr, "%s:%d: this does not hold: %s\n", file, line, what);
    std::_Exit(1);
}

bool eventually(const std::function<bool()>& condition) {
    const auto end = std::chrono::steady_clock::now() + 20s;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > end) return false;
        std::this_thread::sleep_for(1ms);
    }
    return true;
}

void in_parallel(int loops, const std::function<void(int)>& loop) {
    std::vector<std::thread> threads;
    threads.reserve(static_cast<std::size_t>(loops));
    for (int index = 0; index < loops; ++index) threads.emplace_back(loop, index);
    for (std::thread& thread : threads) thread.join();
}

std::vector<UserEvent> events_of(std::uint32_t reference) {
    const std::lock_guard lock(events().mutex);
    return events().posted[reference];
}

std::int32_t Vi::run(const char* name, const std::function<std::int32_t(std::uint64_t*)>& call) {
    static auto* const pool = new Pool;
    std::unique_lock lock(mutex_);
    const auto [place, is_new] = nodes_.try_emplace(name);
    Node& node = place->second;
    if (is_new) fire("sluice_lv_reserve", node);
    ++node.calls;
    lock.unlock();

    std::int32_t code = 0;
    std::chrono::nanoseconds time{};
    pool->run([&] {
        const auto start = std::chrono::steady_clock::now();
        code = call(&node.data);
        time = std::chrono::steady_clock::now() - start;
    });
    lock.lock();
    node.time += time;
    --node.calls;
    return code;
}

void Vi::fire(const char* callback, Node& node) {
    CHECK(reinterpret_cast<decltype(&sluice_lv_reserve)>(library_.symbol(callback))(&node.data) == 0);
}

void Vi::require_success(const char* function, std::int32_t code) {
    if (code == 0) return;
    std::fprintf(stderr, "%s gave %d: %s\n", function, code, message(last_subject, code).c_str());
    std::_Exit(1);
}

std::string Vi::message(std::uint64_t handle, std::int32_t code) {
    std::vector<char> text(1024);
    CHECK(TRY(*this, message, handle, code, out(text), size_of(text)) == 0);
    return text.data();
}

std::chrono::nanoseconds Vi::time_inside(const std::string& function) {
    const std::lock_guard lock(mutex_);
    return nodes_.at(function).time;
}

int Vi::calls_in_progress() {
    const std::lock_guard lock(mutex_);
    int calls = 0;
    for (const auto& [name, node] : nodes_) calls += node.calls;
    return calls;
}

void Vi::abort() {
    const std::lock_guard lock(mutex_);
    for (auto& [name, node] : nodes_) {
        if (node.calls > 0) fire("sluice_lv_abort", node);
    }
}

void Vi::stop() {
    const std::lock_guard lock(mutex_);
    for (auto& [name, node] : nodes_) fire("sluice_lv_unreserve", node);
    nodes_.clear();
}

}  // namespace stand_in

#ifdef _WIN32
#define EXPORTED __declspec(dllexport)
#else
#define EXPORTED __attribute__((visibility("default")))
#endif

// NOLINTNEXTLINE(readability-identifier-naming): LabVIEW's name.
extern "C" EXPORTED std::int32_t PostLVUserEvent(std::uint32_t reference, void* data) {
    const std::lock_guard lock(stand_in::events().mutex);
    stand_in::events().posted[reference].push_back(*static_cast<stand_in::UserEvent*>(data));
    return 0;
}
