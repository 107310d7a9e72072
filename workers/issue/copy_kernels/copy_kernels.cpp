#include "workers/issue/copy_kernels/copy_kernels.hpp"

#include <bit>

#include "workers/base/log.hpp"
#include "workers/driver/launch_parameters.hpp"

namespace sluice {

// Made by the build, from kernels.cu.
const void* copy_kernels_cubin();
const void* copy_kernels_portable_ptx();
const void* copy_kernels_host();

namespace {

/// Small blocks, which find room beside most kernels.
constexpr std::uint16_t block_threads = 128;

ir::Shape shape_for(std::uint64_t size, std::uint64_t bytes_per_thread) {
    constexpr std::uint64_t most_blocks = 1024;
    // Sizes that are close share a shape, and so a graph.
    const std::uint64_t blocks = std::bit_ceil((size - 1) / (block_threads * bytes_per_thread) + 1);
    return {.grid_x = static_cast<std::uint32_t>(std::min(blocks, most_blocks)), .block_x = block_threads};
}

/// Ready code spares an H100 the compiling, but only a driver as new as the toolkit is sure to know its
/// format.
const void* copy_kernels_image(const Context& context) {
    const Driver& driver = *context.driver;
    if (driver.is_host) return copy_kernels_host();
    const bool takes_cubin = driver.architecture_of(context.ordinal) == 90 && driver.version >= CUDA_VERSION;
    return takes_cubin ? copy_kernels_cubin() : copy_kernels_portable_ptx();
}

}  // namespace

void CopyKernels::load(const Context& context) {
    const std::lock_guard lock(mutex_);
    const Driver& driver = *context.driver;
    // Commands name pinned memory by its host address.
    if (std::exchange(has_tried_, true) ||
        driver.attribute(context.ordinal, CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM) == 0) {
        return;
    }
    const Status loaded = load_kernels(driver, copy_kernels_image(context));
    if (!loaded.ok()) log::write(log::Level::warning, loaded.message());
    is_ready_ = loaded.ok();
}

Status CopyKernels::load_kernels(const Driver& driver, const void* image) {
    const auto check = [&](CUresult result) {
        return driver.check(result, "loading the kernels for small copies");
    };
    CUmodule loaded = nullptr;
    SLUICE_TRY(check(driver.module_load(&loaded, image, 0, nullptr, nullptr)));
    module_ = {driver, loaded};

    const auto find = [&](ir::Kernel& kernel, const char* name, std::uint32_t bytes) {
        CUfunction function = nullptr;
        SLUICE_TRY(check(driver.module_function(&function, loaded, name)));
        kernel.function = function;
        kernel.argument_bytes = bytes;
        kernel.is_copy = true;
        kernel.parameters = {{0, bytes}};
        kernel.name = name;
        return check(driver.function_load(function));
    };
    SLUICE_TRY(find(one_, "sluice_copy_one", sizeof(Move)));
    SLUICE_TRY(find(inward_, "sluice_copy_in", sizeof(Move)));
    SLUICE_TRY(find(rows_, "sluice_copy_rows", sizeof(Rows)));
    SLUICE_TRY(find(few_written_, "sluice_write_few", sizeof(FewWritten)));
    SLUICE_TRY(find(many_written_, "sluice_write_many", sizeof(ManyWritten)));
    SLUICE_TRY(find(deliver_, "sluice_deliver", sizeof(Move)));
    SLUICE_TRY(find(fill_, "sluice_fill", sizeof(Repeat)));
    SLUICE_TRY(find(clear_, "sluice_clear_many", sizeof(Moves)));
    return find(offered_, "sluice_copy_offered", sizeof(OfferedMoves));
}

void CopyKernels::unload() {
    const std::lock_guard lock(mutex_);
    has_tried_ = true;
    is_ready_ = false;
    module_ = {};
}

CUresult CopyKernels::offer(const Driver& driver, const OfferedMoves& moves, CUstream stream) const {
    ir::Launch launch;
    launch.kernel = &offered_;
    launch.shape = {.grid_x = moves.count, .block_x = Offer::threads};
    launch.outside_arguments = reinterpret_cast<const std::byte*>(&moves);
    return LaunchParameters(launch).launch_on(driver, stream);
}

CopyKernels::StandIn CopyKernels::stand_in_for(const Move& move, bool is_to_host) const {
    return {is_to_host ? &one_ : &inward_, shape_for(move.size, 16), &move};
}

CopyKernels::StandIn CopyKernels::stand_in_for(const Rows& rows) const {
    return {&rows_, shape_for(rows.move.size, 4), &rows};
}

CopyKernels::StandIn CopyKernels::stand_in_for(const Repeat& repeat) const {
    return {&fill_, shape_for(repeat.count, 8), &repeat};
}

CopyKernels::StandIn CopyKernels::stand_in_for(const ManyWritten& written) const {
    return {written.size <= FewWritten::most ? &few_written_ : &many_written_,
            {.block_x = block_threads},
            &written};
}

CUresult CopyKernels::clear(const Driver& driver, std::span<const Move> blocks, CUstream stream) const {
    Moves moves{};
    std::ranges::copy(blocks, std::begin(moves.each));
    ir::Launch launch;
    launch.kernel = &clear_;
    launch.shape = shape_for(std::ranges::max(blocks, {}, &Move::size).size, 256);
    launch.shape.grid_y = static_cast<std::uint32_t>(blocks.size());
    launch.outside_arguments = reinterpret_cast<const std::byte*>(&moves);
    return LaunchParameters(launch).launch_on(driver, stream);
}

}  // namespace sluice
