#include "workers/base/platform/thread.hpp"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>

#include "workers/base/platform/heap.hpp"

namespace sluice::platform {
namespace {

/// Blocks asynchronous signals on this thread, and so on threads that it starts.
class SignalsBlocked {
public:
    SignalsBlocked() {
        sigset_t blocked;
        sigfillset(&blocked);
        for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP}) sigdelset(&blocked, fault);
        pthread_sigmask(SIG_BLOCK, &blocked, &previous_);
    }
    SignalsBlocked(const SignalsBlocked&) = delete;
    SignalsBlocked& operator=(const SignalsBlocked&) = delete;
    ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }

private:
    sigset_t previous_{};
};

bool process_cores(cpu_set_t& cores) { return sched_getaffinity(getpid(), sizeof cores, &cores) == 0; }

}  // namespace

std::thread start_thread(const char* name, std::function<void()> body) {
    const SignalsBlocked blocked;
    return std::thread([name, body = std::move(body)] {
        pthread_setname_np(pthread_self(), name);
        // The thread that happened to start this one may be pinned to a core that it keeps busy.
        if (cpu_set_t cores; process_cores(cores)) sched_setaffinity(0, sizeof cores, &cores);
        // The default slack, 50 microseconds, is as long as the sleeps themselves.
        prctl(PR_SET_TIMERSLACK, 1000UL);
        const WaitForMemory patient;
        body();
    });
}

std::string describe_this_thread() {
    std::array<char, 16> name{};
    pthread_getname_np(pthread_self(), name.data(), name.size());
    return name.data() + (" " + std::to_string(syscall(SYS_gettid)));
}

std::size_t core_count() {
    static const std::size_t count = [] {
        cpu_set_t cores;
        // The call fails on a machine with more cores than the set holds.
        return static_cast<std::size_t>(process_cores(cores) ? CPU_COUNT(&cores) : CPU_SETSIZE);
    }();
    return count;
}

void sleep_on(std::atomic<std::uint32_t>& word, std::uint32_t expected, Time deadline) {
    if (deadline == at_once) return;
    const auto nanoseconds = std::chrono::nanoseconds(deadline.time_since_epoch()).count();
    const timespec until{nanoseconds / std::nano::den, nanoseconds % std::nano::den};
    syscall(SYS_futex, &word, FUTEX_WAIT_BITSET_PRIVATE, expected, deadline == never ? nullptr : &until,
            nullptr, FUTEX_BITSET_MATCH_ANY);
}

void wake_all_on(std::atomic<std::uint32_t>& word) { syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, INT_MAX); }

void sleep_for(Duration length) { std::this_thread::sleep_for(length); }

}  // namespace sluice::platform
