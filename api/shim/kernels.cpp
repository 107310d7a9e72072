#include "kernels.hpp"

#include <map>
#include <set>
#include <unordered_map>

#include "report.hpp"
#include "runtime/images/graph_hazards.hpp"
#include "runtime/objects/read_map.hpp"
#include "treatments.hpp"
#include "workers/stream/countdown.hpp"

namespace sluice::shim {
namespace {

/// Replaced kernels are kept while graphs may name them, and cleared out when there are this many.
constexpr std::size_t most_replaced = 4096;

using Functions = runtime::ReadMap<Function>;

/// The value that an attribute was last set to for any kernel of one name, and how often that has changed.
struct Latest {
    int value = 0;
    std::uint64_t changes = 0;
};

/// What one handle's attribute was set to. It holds until the latest for its name changes.
struct Note {
    const Latest* latest = nullptr;
    std::uint64_t changes = 0;
};

struct KnownFunctions {
    Functions functions;
    std::unordered_multimap<std::string, Functions::Key> by_name;
    /// Held while functions are learnt or forgotten.
    std::mutex mutex;
    std::vector<std::shared_ptr<Function>> replaced;

    SpinLock notes_lock;
    std::map<std::pair<std::string, int>, Latest> latest;
    /// By handle, context or device, and attribute.
    std::map<std::tuple<void*, std::uintptr_t, int>, Note> attributes;
    std::set<std::tuple<const Site*, void*, CUcontext>> queried;
};

KnownFunctions& known_functions() {
    static auto* const instance = new KnownFunctions;
    return *instance;
}

/// Lasts from before a setter withdraws what was validated until after its real call.
class Change {
public:
    Change() : ended_before_(changes_ended) { ++changes_begun; }
    Change(const Change&) = delete;
    Change& operator=(const Change&) = delete;
    ~Change() { ++changes_ended; }

    [[nodiscard]] bool has_been_alone() const { return changes_begun == ended_before_ + 1; }

private:
    std::uint64_t ended_before_;
};

/// More than any device allows a block.
constexpr std::uint32_t most_keyed_shared_bytes = (1U << 18U) - 1;

/// Never zero, and different for all shapes that can be accepted.
std::uint64_t block_key(const ir::Shape& shape) {
    return std::uint64_t{shape.mode} << 48U | std::uint64_t{shape.shared_bytes} << 30U | 1U << 29U |
           std::uint64_t{shape.block_z} << 22U | std::uint64_t{shape.block_y} << 11U | shape.block_x;
}

bool has_accepted(const Function& function, const ir::Shape& shape) {
    return shape.shared_bytes <= most_keyed_shared_bytes &&
           std::find(function.accepted.begin(), function.accepted.end(), block_key(shape)) !=
               function.accepted.end();
}

std::shared_ptr<Function> describe_function(const Context& context, CUfunction handle) {
    // A launch takes either kind of handle, and a graph node only one.
    CUfunction of_kernel = nullptr;
    const bool is_kernel =
        context.driver->kernel_function(&of_kernel, reinterpret_cast<CUkernel>(handle)) == CUDA_SUCCESS;
    auto kernel = runtime::describe_kernel(nullptr, 0, context, is_kernel ? of_kernel : handle);
    auto function = std::make_shared<Function>();
    // A fixed cluster size puts conditions on the grid, and NCCL's kernels must meet their peers' on time.
    if (kernel.ok() && (*kernel)->fixed_cluster[0] == 0 &&
        (*kernel)->layout.name.find("nccl") == std::string::npos) {
        function->kernel = *kernel;
        function->kernel->layout.may_join_graphs = false;
        runtime::when_examined([held = function->kernel] {
            held->layout.may_join_graphs =
                !has_unread_code && !runtime::is_kept_out_of_graphs(held->layout.name);
        });
    }
    return function;
}

/// Libraries set the same value before every launch, which needs no drain. A CUkernel's attributes govern its
/// CUfunction in every context, and those have only its name in common.
Answer set_attribute(Call& call, void* handle, std::uintptr_t owner, int attribute, int value) {
    const std::tuple key{handle, owner, attribute};
    {
        const std::lock_guard lock(known_functions().notes_lock);
        const auto found = known_functions().attributes.find(key);
        if (found != known_functions().attributes.end() && found->second.latest->value == value &&
            found->second.latest->changes == found->second.changes) {
            return std::nullopt;
        }
        known_functions().attributes.erase(key);
    }
    const std::string name = name_of(handle);
    const Change change;
    std::unique_lock lock(known_functions().mutex);
    const auto [first, last] = known_functions().by_name.equal_range(name);
    for (auto next = first; next != last; ++next)
        known_functions().replaced.push_back(known_functions().functions.erase(next->second));
    known_functions().by_name.erase(first, last);
    // A kernel with no name cannot be told from any other.
    const bool forgets_all = name.empty() || known_functions().replaced.size() > most_replaced;
    lock.unlock();
    go_direct(call);
    if (forgets_all) forget_kernels();
    const CUresult result = call.forward();
    const std::lock_guard notes(known_functions().notes_lock);
    Latest& latest = known_functions().latest[{name, attribute}];
    // Of two setters at once, there is no telling which reached the driver last.
    const bool is_certain = result == CUDA_SUCCESS && change.has_been_alone();
    if (std::exchange(latest.value, value) != value || !is_certain) ++latest.changes;
    if (is_certain) known_functions().attributes[key] = {&latest, latest.changes};
    return result;
}

/// The first question about a function may load it, which waits for the GPU.
Answer query_function(Call& call, std::size_t index) {
    const std::tuple key{&call.site, call.argument<void*>(index), real_driver().current()};
    {
        const std::lock_guard lock(known_functions().notes_lock);
        if (!known_functions().queried.insert(key).second) return std::nullopt;
    }
    return go_direct(call);
}

}  // namespace

std::string name_of(void* handle) {
    const char* name = nullptr;
    const bool is_known = real_driver().kernel_name(&name, static_cast<CUkernel>(handle)) == CUDA_SUCCESS ||
                          real_driver().function_name(&name, static_cast<CUfunction>(handle)) == CUDA_SUCCESS;
    return is_known ? name : "";
}

const ir::Kernel* find_launchable(const ReadSection& section, CUcontext context, CUfunction function,
                                  const ir::Shape& shape) {
    const Function* found = known_functions().functions.find(section, {function, context});
    if (found == nullptr || !found->kernel || !has_accepted(*found, shape)) return nullptr;
    const runtime::Kernel& kernel = *found->kernel;
    const std::array grid{shape.grid_x, shape.grid_y, shape.grid_z};
    for (unsigned axis = 0; axis < grid.size(); ++axis) {
        if (grid[axis] == 0 || grid[axis] > kernel.most_grid[axis]) return nullptr;
        if (shape.cluster(axis) != 0 && grid[axis] % shape.cluster(axis) != 0) return nullptr;
    }
    return &kernel.layout;
}

void learn_launch(const Gpu& gpu, CUfunction function, const ir::Shape& shape, std::uint64_t ended_before) {
    const std::shared_ptr<Worker> worker = held_worker(gpu);
    if (!worker) return;
    const Functions::Key key{function, gpu.context};
    const std::lock_guard lock(known_functions().mutex);
    if (changes_begun != ended_before) return;
    std::shared_ptr<Function> learnt = known_functions().functions.hold(key);
    if (!learnt) {
        learnt = describe_function(worker->context(), function);
        known_functions().functions.insert(key, learnt);
        known_functions().by_name.emplace(learnt->kernel ? learnt->kernel->layout.name : name_of(function),
                                          key);
    }
    if (shape.shared_bytes <= most_keyed_shared_bytes && !has_accepted(*learnt, shape))
        learnt->accepted[learnt->accepted_count++ % learnt->accepted.size()] = block_key(shape);
}

void forget_kernels() {
    {
        const std::lock_guard lock(known_functions().notes_lock);
        known_functions().attributes.clear();
        known_functions().latest.clear();
        known_functions().queried.clear();
    }
    const std::lock_guard lock(known_functions().mutex);
    std::vector<std::shared_ptr<Function>> doomed = std::exchange(known_functions().replaced, {});
    std::ranges::move(known_functions().functions.erase_if([](const Function&) { return true; }),
                      std::back_inserter(doomed));
    known_functions().by_name.clear();
    if (doomed.empty()) return;

    // Entries that are not yet retired name their kernels, and so do graphs.
    std::vector<std::shared_ptr<Timeline>> timelines;
    const std::vector<std::shared_ptr<Worker>> workers = reported_workers();
    for (const auto& worker : workers) {
        for (auto& timeline : worker->open_timelines()) {
            if (timeline->options.foreign) timelines.push_back(std::move(timeline));
        }
    }
    after_submitted_work(timelines, ir::Free::What::module, [doomed] {});
    for (const auto& timeline : timelines) flush(*timeline);
    for (const auto& worker : workers) worker->wait_for_graphs();
}

Answer set_function_attribute(Call& call) {
    return set_attribute(call, call.argument<void*>(0),
                         reinterpret_cast<std::uintptr_t>(real_driver().current()), call.argument<int>(1),
                         call.argument<int>(2));
}

Answer set_kernel_attribute(Call& call) {
    return set_attribute(call, call.argument<void*>(2), call.argument<unsigned>(3), call.argument<int>(0),
                         call.argument<int>(1));
}

Answer set_cache_preference(Call& call) {
    constexpr int as_attribute = -1;
    const bool names_device = call.site.name == "cuKernelSetCacheConfig";
    const std::uintptr_t owner =
        names_device ? call.argument<unsigned>(2) : reinterpret_cast<std::uintptr_t>(real_driver().current());
    return set_attribute(call, call.argument<void*>(0), owner, as_attribute, call.argument<int>(1));
}

Answer set_limit(Call& call) {
    std::size_t value = 0;
    const bool is_unchanged =
        real_driver().context_get_limit(&value, call.argument<CUlimit>(0)) == CUDA_SUCCESS &&
        value == call.argument<std::size_t>(1);
    return is_unchanged ? std::nullopt : invalidate_kernels(call);
}

Answer query_function_at_1(Call& call) { return query_function(call, 1); }
Answer query_function_at_2(Call& call) { return query_function(call, 2); }

Answer invalidate_kernels(Call& call) {
    const Change change;
    go_direct(call);
    forget_kernels();
    return call.forward();
}

}  // namespace sluice::shim
