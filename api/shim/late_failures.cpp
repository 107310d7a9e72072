#include "late_failures.hpp"

namespace sluice::shim {
namespace {

struct Failed {
    std::shared_ptr<Timeline> timeline;
    CUstream stream;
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

}  // namespace

void keep_late_failure(Timeline& timeline) {
    const std::lock_guard lock(kept().mutex);
    std::erase_if(kept().all, [&](const Failed& failed) { return failed.timeline.get() == &timeline; });
    kept().all.push_back({timeline.shared_from_this(), timeline.stream});
    kept().is_empty = false;
}

CUresult take_late_failure(CUcontext context, CUstream stream) {
    CUresult result = CUDA_SUCCESS;
    if (kept().is_empty) [[likely]]
        return result;
    const std::lock_guard lock(kept().mutex);
    std::erase_if(kept().all, [&](const Failed& failed) {
        const Worker& worker = worker_of(*failed.timeline);
        // A context that has been reset has its old handle, but none of its old failures.
        if (!worker.ending().ok()) return true;
        const bool is_covered =
            worker.context().handle == context && (stream == nullptr || stream == failed.stream);
        if (!is_covered || result != CUDA_SUCCESS) return false;
        result = failed.timeline->take_refusal(no_number);
        return true;
    });
    kept().is_empty = kept().all.empty();
    return result;
}

void detach_late_failures(CUstream stream) {
    const std::lock_guard lock(kept().mutex);
    for (Failed& failed : kept().all) {
        if (failed.stream == stream) failed.stream = nullptr;
    }
}

}  // namespace sluice::shim
