#include "diagnosis.hpp"

#include <algorithm>
#include <cmath>

#include "ir/text.hpp"

namespace sluice::shim {
namespace {

using namespace std::chrono_literals;

/// What a first launch spends on loading its kernel outweighs a shorter run.
constexpr Seconds least_elapsed = 5ms;
/// Measured on an H100: a launch takes 4 microseconds, or 10 beside other threads, unless it waits for the
/// GPU. The GPU runs tiny kernels in 1 to 2, a round trip takes 10 to 35, and pageable memory moves at 9 to
/// 12 GB/s.
constexpr Seconds usual_launch = 4us;
constexpr Seconds longest_unblocked_launch = 20us;
constexpr Seconds longest_tiny_kernel = 3us;
constexpr Seconds longest_round_trip = 100us;
constexpr double pageable_bytes_per_second = 10e9;
constexpr double least_limiting_share = 0.7;

std::int64_t whole(double number) { return std::llround(number); }

/// The causes, and what each has cost.
class Shares {
public:
    explicit Shares(const Profile& profile) : launching(profile.waiting_for_worker) {
        Seconds in_calls = launching;
        for (const Profile::Calls& calls : profile.calls) {
            in_calls += calls.time;
            // A copy to the host also waits for the kernels before it.
            const Seconds moving = std::min(
                calls.time, Seconds(static_cast<double>(calls.pageable_bytes) / pageable_bytes_per_second));
            pageable += moving;
            if (role_of(calls.name) == Role::launch) {
                launching += calls.time;
            } else if (calls.time - moving > in_costliest) {
                in_costliest = calls.time - moving;
                costliest = &calls;
            }
        }
        host = std::max(profile.elapsed - in_calls, Seconds{});
        total_ = in_calls + host;
    }

    [[nodiscard]] std::string share(Seconds time) const {
        return text(whole(100 * time / total_), "% of its time");
    }

    Seconds launching;
    Seconds pageable{};
    Seconds host{};
    Seconds in_costliest{};
    const Profile::Calls* costliest = nullptr;

private:
    Seconds total_{};
};

std::string blame_launches(const Profile& profile) {
    const std::string facts =
        text("launches limit this program: ", 100 * profile.batched / profile.launches, "% of its ",
             profile.launches, " were batched, in batches of ", whole(profile.mean_batch),
             " commands that waited ", whole(profile.mean_delay / 1us), " us for the worker. ");
    if (2 * profile.batched < profile.launches)
        return facts +
               "Make more launches in a row on one stream, with no call between them that forces a drain";
    return facts + "Fuse kernels, or spread them over several streams";
}

std::string blame_gpu(const std::string& share) {
    return text(
        "the GPU limits this program, which waits for it for ", share,
        ". Queueing cannot shorten that: tune the kernels, or overlap them with copies on other streams");
}

std::string blame_call(const Profile::Calls& calls, const std::string& share) {
    const bool allocates = role_of(calls.name) == Role::allocation;
    return text(calls.name, " limits this program: its ", calls.count, " calls take ", share, ". ",
                allocates ? "Allocate once and reuse the memory, or use cudaMallocAsync"
                          : "Wait less often, and keep results on the GPU until they are needed");
}

}  // namespace

Role role_of(std::string_view name) {
    const auto is_one_of = [name](std::initializer_list<std::string_view> names) {
        return std::ranges::find(names, name) != names.end();
    };
    if (is_one_of({"cuLaunchKernel", "cuLaunchKernelEx"})) return Role::launch;
    if (is_one_of({"cuStreamSynchronize", "cuCtxSynchronize", "cuEventSynchronize", "cuStreamQuery",
                   "cuEventQuery"}))
        return Role::wait;
    if (is_one_of({"cuMemcpy", "cuMemcpyAsync", "cuMemcpyHtoD", "cuMemcpyHtoDAsync", "cuMemcpyDtoH",
                   "cuMemcpyDtoHAsync", "cuMemcpyDtoD", "cuMemcpyDtoDAsync", "cuMemcpy2D",
                   "cuMemcpy2DUnaligned", "cuMemcpy2DAsync", "cuMemcpy3D", "cuMemcpy3DAsync", "cuMemcpyPeer",
                   "cuMemcpyPeerAsync"}))
        return Role::copy;
    if (is_one_of({"cuMemAlloc", "cuMemAllocPitch", "cuMemAllocManaged", "cuMemAllocHost", "cuMemHostAlloc",
                   "cuMemFree", "cuMemFreeHost", "cuMemHostRegister", "cuMemHostUnregister"}))
        return Role::allocation;
    return Role::none;
}

std::string diagnose(const Profile& profile) {
    if (profile.elapsed < least_elapsed)
        return "this program used the GPU too briefly to tell what limits it";
    const Shares shares(profile);
    const auto launches = static_cast<double>(profile.launches);
    const Seconds most = std::max({shares.launching, shares.pageable, shares.host, shares.in_costliest});
    if (most == shares.host) {
        // Launches that are queued are not timed, and the GPU may be working while the host does.
        if (launches * usual_launch > profile.elapsed / 2) return blame_launches(profile);
        if (profile.gpu_busy >= least_limiting_share) {
            return text("the GPU limits this program, which keeps it busy for about ",
                        whole(100 * profile.gpu_busy),
                        "% of the time. Queueing cannot shorten that: tune the kernels");
        }
        return text("the host limits this program, which spends ", shares.share(most),
                    " outside CUDA's waits and copies. Profile its own code");
    }
    if (most == shares.pageable) {
        return text("pageable copies limit this program: they take about ", shares.share(most),
                    ". Allocate their host memory with cudaMallocHost");
    }
    if (most == shares.launching)
        return most < launches * longest_unblocked_launch ? blame_launches(profile)
                                                          : blame_gpu(shares.share(most));
    const Profile::Calls& calls = *shares.costliest;
    // A query that is repeated until it succeeds is one long wait.
    const bool is_polling = calls.name.ends_with("Query") && calls.count > profile.launches;
    const bool is_brief = most < static_cast<double>(calls.count) * longest_round_trip;
    if (role_of(calls.name) == Role::allocation || (is_brief && !is_polling))
        return blame_call(calls, shares.share(most));
    return profile.elapsed < launches * longest_tiny_kernel ? blame_launches(profile)
                                                            : blame_gpu(shares.share(most));
}

}  // namespace sluice::shim
