#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

namespace sluice::test {

// Lets threads work through a list of operations at once, while those that share a lane keep the list's
// order. A hand-off wakes only the thread that it is for.
class Relay {
public:
    explicit Relay(std::size_t threads) : threads_(threads) {}

    // Lists the next operation, before any thread runs. Its two lanes may be the same.
    void add(std::size_t thread, std::size_t lane, std::size_t other_lane) {
        threads_.at(thread).operations.push_back(legs_.size());
        Leg& leg = legs_.emplace_back();
        leg.thread = thread;
        follow(lane, leg);
        if (other_lane != lane) follow(other_lane, leg);
    }

    // Calls `perform` with the index of each of a thread's operations, in its turn. An exception stops the
    // other threads too.
    template <class Perform>
    void run(std::size_t thread, const Perform& perform) try {
        for (const std::size_t index : threads_[thread].operations) {
            if (!await(legs_[index])) return;
            perform(index);
            for (Leg* const follower : legs_[index].followers) {
                if (follower != nullptr && --follower->awaited == 0) wake(threads_[follower->thread]);
            }
        }
    } catch (...) {
        is_stopped_ = true;
        for (Member& each : threads_) wake(each);
        throw;
    }

private:
    struct Leg {
        std::size_t thread = 0;
        std::atomic<int> awaited = 0;  // operations of other threads
        std::array<Leg*, 2> followers{};
    };

    struct Member {
        std::vector<std::size_t> operations;
        std::mutex mutex;
        std::condition_variable woken;
    };

    void follow(std::size_t lane, Leg& leg) {
        Leg*& latest = latest_[lane];
        if (latest != nullptr && latest->thread != leg.thread) {
            latest->followers[latest->followers[0] == nullptr ? 0 : 1] = &leg;
            ++leg.awaited;
        }
        latest = &leg;
    }

    bool await(const Leg& leg) {
        if (leg.awaited != 0) {
            Member& member = threads_[leg.thread];
            std::unique_lock lock(member.mutex);
            member.woken.wait(lock, [&] { return leg.awaited == 0 || is_stopped_; });
        }
        return !is_stopped_;
    }

    static void wake(Member& member) {
        // It has either yet to look, or gone to sleep.
        { const std::lock_guard lock(member.mutex); }
        member.woken.notify_one();
    }

    std::vector<Member> threads_;
    std::deque<Leg> legs_;
    std::map<std::size_t, Leg*> latest_;
    std::atomic<bool> is_stopped_ = false;
};

}  // namespace sluice::test
