#include "streams.hpp"

namespace sluice::shim {
namespace {

struct Failed {
    std::shared_ptr<Timeline> timeline;
    CUstream stream;
    std::uint64_t number;
    CUresult result;
};

struct Kept {
    std::mutex mutex;
    std::vector<Failed> all;
    std::atomic<bool> is_empty = true;
};

Kept& kept() {
    static auto* const instance = new Kept;
    return *instance;
}

template <class Covers>
CUresult take_first(Covers covers) {
    if (kept().is_empty) [[likely]]
        return CUDA_SUCCESS;
    const std::lock_guard lock(kept().mutex);
    // A context that has been reset has its old handle, but none of its old failures.
    std::erase_if(kept().all, [](const Failed& failed) { return failed.timeline->hub().is_stopping(); });
    const auto found = std::ranges::find_if(kept().all, covers);
    const CUresult result = found != kept().all.end() ? found->result : CUDA_SUCCESS;
    if (found != kept().all.end()) kept().all.erase(found);
    kept().is_empty = kept().all.empty();
    return result;
}

}  // namespace

void keep_late_failure(Timeline& timeline, std::uint64_t number, CUresult result) {
    const std::lock_guard lock(kept().mutex);
    if (std::ranges::none_of(kept().all,
                             [&](const Failed& failed) { return failed.timeline.get() == &timeline; }))
        kept().all.push_back({timeline.shared_from_this(), timeline.stream, number, result});
    kept().is_empty = false;
}

bool has_late_failures() { return !kept().is_empty; }

CUresult take_late_failure(CUcontext context, CUstream stream) {
    return take_first([&](const Failed& failed) {
        return failed.timeline->hub().context().handle == context &&
               (stream == nullptr || stream == failed.stream);
    });
}

CUresult take_late_failure(const Timeline& timeline, std::uint64_t last) {
    return take_first(
        [&](const Failed& failed) { return failed.timeline.get() == &timeline && failed.number <= last; });
}

void detach_late_failures(CUstream stream) {
    const std::lock_guard lock(kept().mutex);
    for (Failed& failed : kept().all) {
        if (failed.stream == stream) failed.stream = nullptr;
    }
}

}  // namespace sluice::shim
