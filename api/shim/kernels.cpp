#include "kernels.hpp"

#include <map>
#include <set>
#include <unordered_map>

#include "runtime/images/graph_hazards.hpp"
#include "treatments.hpp"
#include "workers/stream/countdown.hpp"

namespace sluice::shim {
namespace {

/// Replaced kernels are kept while graphs may name them, and cleared out when there are this many.
constexpr std::size_t most_replaced = 4096;

/// The shim's kernels have no client.
struct Function : runtime::Kernel {
    Function() : Kernel(nullptr) {}

    bool may_be_queued = false;
    /// The latest blocks, shared sizes and attributes that have been launched directly.
    std::array<std::atomic<std::uint64_t>, 16> accepted{};
    std::size_t accepted_count = 0;
};

runtime::KernelTable& table() { return runtime::KernelTable::instance(); }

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
    // The table's mutex guards these two.
    std::unordered_multimap<std::string, runtime::KernelTable::Key> by_name;
    std::vector<std::shared_ptr<runtime::Kernel>> replaced;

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
    auto function = std::make_shared<Function>();
    // A fixed cluster size puts conditions on the grid, and NCCL's kernels must meet their peers' on time.
    function->may_be_queued = describe_kernel(*function, context, is_kernel ? of_kernel : handle).ok() &&
                              function->fixed_cluster[0] == 0 &&
                              function->layout.name.find("nccl") == std::string::npos;
    function->layout.may_join_graphs = false;
    runtime::when_examined([function, is_on_host = context.driver->is_host] {
        function->layout.may_join_graphs = runtime::is_fit_for_graphs(function->layout.name, is_on_host);
    });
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
    std::unique_lock lock(table().mutex);
    const auto [first, last] = known_functions().by_name.equal_range(name);
    for (auto next = first; next != last; ++next)
        known_functions().replaced.push_back(table().erase(next->second));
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
Answer query_second(Call& call, void* /*answer*/, void* handle) {
    const std::tuple key{&call.site, handle, real_driver().current()};
    {
        const std::lock_guard lock(known_functions().notes_lock);
        if (!known_functions().queried.insert(key).second) return std::nullopt;
    }
    return go_direct(call);
}

Answer query_third(Call& call, void* answer, void* /*other*/, void* handle) {
    return query_second(call, answer, handle);
}

Answer set_function_attribute(Call& call, void* function, int attribute, int value) {
    return set_attribute(call, function, reinterpret_cast<std::uintptr_t>(real_driver().current()), attribute,
                         value);
}

Answer set_kernel_attribute(Call& call, int attribute, int value, void* kernel, unsigned device) {
    return set_attribute(call, kernel, device, attribute, value);
}

constexpr int cache_attribute = -1;

Answer set_function_cache(Call& call, void* function, int value) {
    return set_function_attribute(call, function, cache_attribute, value);
}

Answer set_kernel_cache(Call& call, void* kernel, int value, unsigned device) {
    return set_attribute(call, kernel, device, cache_attribute, value);
}

Answer invalidate_kernels(Call& call) {
    const Change change;
    go_direct(call);
    forget_kernels();
    return call.forward();
}

Answer set_limit(Call& call, CUlimit limit, std::size_t wanted) {
    std::size_t value = 0;
    const bool is_unchanged =
        real_driver().context_get_limit(&value, limit) == CUDA_SUCCESS && value == wanted;
    return is_unchanged ? std::nullopt : invalidate_kernels(call);
}

constexpr Row kernel_table[] = {
    {"cuFuncSetAttribute", typed<set_function_attribute>},
    {"cuKernelSetAttribute", typed<set_kernel_attribute>},
    {"cuFuncSetCacheConfig", typed<set_function_cache>},
    {"cuKernelSetCacheConfig", typed<set_kernel_cache>},
    {"cuCtxSetLimit", typed<set_limit>},
    {"cuFuncSet*", invalidate_kernels},
    {"cuKernelSet*", invalidate_kernels},
    {"cuCtxSet*", invalidate_kernels},
    {"cuModuleUnload", invalidate_kernels},
    {"cuLibraryUnload", invalidate_kernels},
    {"cuKernelGetFunction", typed<query_second>},
    {"cuOccupancyMaxActive*", typed<query_second>},
    {"cuOccupancyAvailable*", typed<query_second>},
    {"cuFuncGetAttribute", typed<query_third>},
    {"cuKernelGetAttribute", typed<query_third>},
    {"cuOccupancyMaxPotentialBlockSize*", typed<query_third>},
};

}  // namespace

constinit const std::span<const Row> kernel_rows = kernel_table;

std::string name_of(void* handle) {
    const char* name = nullptr;
    const bool is_known = real_driver().kernel_name(&name, static_cast<CUkernel>(handle)) == CUDA_SUCCESS ||
                          real_driver().function_name(&name, static_cast<CUfunction>(handle)) == CUDA_SUCCESS;
    return is_known ? name : "";
}

const ir::Kernel* find_launchable(const ReadSection& section, CUcontext context, CUfunction function,
                                  const ir::Shape& shape) {
    const auto* kernel = static_cast<const Function*>(table().find(section, {function, context}));
    if (kernel == nullptr || !kernel->may_be_queued || !has_accepted(*kernel, shape)) return nullptr;
    const std::array grid{shape.grid_x, shape.grid_y, shape.grid_z};
    for (unsigned axis = 0; axis < grid.size(); ++axis) {
        if (grid[axis] == 0 || grid[axis] > kernel->most_grid[axis]) return nullptr;
        if (shape.cluster(axis) != 0 && grid[axis] % shape.cluster(axis) != 0) return nullptr;
    }
    return &kernel->layout;
}

void learn_launch(const Gpu& gpu, CUfunction function, const ir::Shape& shape, std::uint64_t ended_before) {
    const std::shared_ptr<Worker> worker = held_worker(gpu);
    if (!worker) return;
    const runtime::KernelTable::Key key{function, gpu.context};
    const auto fresh = table().hold(key) ? nullptr : describe_function(worker->context(), function);
    const std::lock_guard lock(table().mutex);
    if (changes_begun != ended_before) return;
    if (fresh && !table().hold(key)) {
        table().insert(key, fresh);
        known_functions().by_name.emplace(fresh->layout.name, key);
    }
    const auto learnt = std::static_pointer_cast<Function>(table().hold(key));
    if (!learnt) return;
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
    std::unique_lock lock(table().mutex);
    auto doomed = std::exchange(known_functions().replaced, {});
    std::ranges::move(table().erase_if([](const runtime::Kernel& kernel) { return !kernel.client; }),
                      std::back_inserter(doomed));
    known_functions().by_name.clear();
    lock.unlock();
    if (doomed.empty()) return;

    // Entries that are not yet retired name their kernels, and so do graphs.
    std::vector<std::shared_ptr<Timeline>> timelines;
    std::vector<std::shared_ptr<Worker>> workers;
    for (const auto& gpu : all_gpus()) {
        const std::shared_ptr<Worker> worker = held_worker(*gpu);
        if (!worker) continue;
        workers.push_back(worker);
        for (auto& timeline : worker->open_timelines()) {
            if (timeline->options.foreign) timelines.push_back(std::move(timeline));
        }
    }
    after_submitted_work(timelines, ir::Free::What::module, [doomed] {});
    for (const auto& timeline : timelines) flush(*timeline);
    for (const auto& worker : workers) worker->wait_for_graphs();
}

}  // namespace sluice::shim
