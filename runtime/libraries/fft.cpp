#include "runtime/libraries/libraries.hpp"

#include "runtime/libraries/abi.hpp"
#include "runtime/libraries/library_state.hpp"
#include "runtime/libraries/loader.hpp"
#include "runtime/libraries/operand.hpp"

namespace sluice::runtime {
namespace {

struct Cufft {
    static constexpr LibraryKind kind{"cuFFT",
                                      "cufft",
                                      &Settings::cufft,
                                      {"libcufft.so.11", "libcufft.so.12"},
                                      {"cufft64_11.dll", "cufft64_12.dll"},
                                      true};

    void fill(OpenedLibrary& library) {
        library.find(destroy, "cufftDestroy");
        library.find(set_auto_allocation, "cufftSetAutoAllocation");
        library.find(make_plan, "cufftMakePlanMany64");
        library.find(set_stream, "cufftSetStream");
        library.find(set_work_area, "cufftSetWorkArea");
        library.find(complex[0], "cufftExecC2C");
        library.find(complex[1], "cufftExecZ2Z");
        library.find(from_real[0], "cufftExecR2C");
        library.find(from_real[1], "cufftExecD2Z");
        library.find(to_real[0], "cufftExecC2R");
        library.find(to_real[1], "cufftExecZ2D");
        library.find(create, "cufftCreate");
    }

    static Status check(cufft::Result result, const char* what) {
        using enum cufft::Result;
        if (result == success) return {};
        if (result == no_memory) return failure(Code::no_memory, "cuFFT ran out of memory while ", what);
        if (result == invalid_size)
            return failure(Code::invalid_argument, "cuFFT does not support a transform of this size");
        return failure(Code::driver_error, "cuFFT failed while ", what, ", with cufftResult ",
                       static_cast<int>(result));
    }

    cufft::Create* create;
    cufft::Destroy* destroy;
    cufft::SetAutoAllocation* set_auto_allocation;
    cufft::MakePlan* make_plan;
    cufft::SetStream* set_stream;
    cufft::SetWorkArea* set_work_area;
    /// By precision.
    std::array<cufft::RunComplex*, 2> complex;
    std::array<cufft::RunReal*, 2> from_real;
    std::array<cufft::RunReal*, 2> to_real;
};

/// What follows from a transform's options.
struct FftSizes {
    std::uint64_t source = 0;
    std::uint64_t destination = 0;
    /// cuFFT wants even real data aligned as complex numbers are.
    std::uint64_t alignment = 0;
    std::uint32_t launches = 0;
};

/// An estimate. A length with a large prime factor is done as a convolution, of three transforms.
std::uint32_t launches_along(std::uint32_t length) {
    if (length == 1) return 0;
    for (const std::uint32_t factor : {2U, 3U, 5U, 7U}) {
        while (length % factor == 0) length /= factor;
    }
    return length == 1 ? 2 : 8;
}

Expected<FftSizes> sizes_of(const FftOptions& options, std::uint64_t device_memory) {
    if (options.kind < FftKind::forward || options.kind > FftKind::real_inverse) {
        return failure(Code::invalid_argument, "the kind is ", static_cast<int>(options.kind),
                       ": give one of the SLUICE_FFT_ kinds");
    }
    SLUICE_LET(real, real_bytes_of(options.precision));
    if (options.width == 0) return failure(Code::invalid_argument, "the width is 0: give at least 1 point");
    const bool is_real = options.kind >= FftKind::real_forward;
    const std::uint64_t rows = std::uint64_t{options.height} * options.batch;
    const std::uint64_t complex_row = 2 * real * (is_real ? options.width / 2 + 1 : options.width);
    if (rows > device_memory / complex_row) {
        return failure(Code::no_memory, options.batch, " transforms of ", options.height, " rows of ",
                       options.width, " points exceed the device's ", device_memory, " bytes");
    }
    FftSizes sizes{rows * complex_row, rows * complex_row, 2 * real,
                   1 + launches_along(options.width) + launches_along(options.height)};
    if (options.kind == FftKind::real_forward) sizes.source = rows * options.width * real;
    if (options.kind == FftKind::real_inverse) sizes.destination = rows * options.width * real;
    return sizes;
}

/// Its commands keep it alive. Any thread may use it once it is planned.
class Fft : public Object {
public:
    static constexpr Kind kind = Kind::fft;

    Fft(const ClientDevice& owner, const Cufft& library, const FftOptions& given, const FftSizes& measured)
        : Object(owner.client), device(*owner.device), options(given), sizes(measured), library_(library) {}

    ~Fft() override {
        if (!plan_) return;
        const platform::WaitForMemory patient;
        device.worker->releaser().add([destroy = library_.destroy, plan = *plan_](const Driver& /*driver*/) {
            if (const LibraryUse use; use.status().ok()) destroy(plan);
        });
    }

    Status plan() {
        std::size_t work_bytes = 0;
        SLUICE_TRY(device.worker->with_context([&](const Driver& /*driver*/) { return make(work_bytes); }));
        return state_.emplace(ClientDevice{client, &device}, work_bytes).reserve();
    }

    Status run(const Turn& turn, void* destination, void* source) {
        const LibraryState::Variant variant{LibraryState::alignment_of(destination),
                                            LibraryState::alignment_of(source), destination == source};
        return state_->use(turn, variant, [&](void* area) {
            SLUICE_TRY(Cufft::check(library_.set_stream(*plan_, turn.stream()), "choosing the stream"));
            if (area != nullptr)
                SLUICE_TRY(Cufft::check(library_.set_work_area(*plan_, area), "taking its work area"));
            return Cufft::check(execute(destination, source), "transforming");
        });
    }

    Device& device;
    const FftOptions options;
    const FftSizes sizes;

private:
    Status make(std::size_t& work_bytes) {
        using enum cufft::Type;
        constexpr std::array<std::array<cufft::Type, 4>, 2> types{
            {{c2c, c2c, r2c, c2r}, {z2z, z2z, d2z, z2d}}};
        const cufft::Type type = types[precision()][static_cast<std::size_t>(options.kind)];
        const LibraryUse use;
        SLUICE_TRY(use.status());
        cufft::Plan created = 0;
        SLUICE_TRY(Cufft::check(library_.create(&created), "starting"));
        plan_ = created;
        SLUICE_TRY(Cufft::check(library_.set_auto_allocation(created, 0), "planning"));
        std::array<std::int64_t, 2> extents{options.height, options.width};
        const int rank = options.height > 1 ? 2 : 1;
        const cufft::Result result = library_.make_plan(created, rank, extents.data() + 2 - rank, nullptr, 1,
                                                        0, nullptr, 1, 0, type, options.batch, &work_bytes);
        static std::once_flag once;
        std::call_once(once, LibraryUse::precede_exit_handlers);
        return Cufft::check(result, "planning");
    }

    cufft::Result execute(void* destination, void* source) const {
        switch (options.kind) {
            case FftKind::real_forward:
                return library_.from_real[precision()](*plan_, source, destination);
            case FftKind::real_inverse:
                return library_.to_real[precision()](*plan_, source, destination);
            default:
                return library_.complex[precision()](
                    *plan_, source, destination,
                    options.kind == FftKind::forward ? cufft::forward : cufft::inverse);
        }
    }

    [[nodiscard]] std::size_t precision() const { return static_cast<std::size_t>(options.precision); }

    const Cufft& library_;
    std::optional<cufft::Plan> plan_;
    std::optional<LibraryState> state_;
};

Expected<Handle> plan_fft(Handle client, int device, const FftOptions& options) {
    SLUICE_LET(owner, hold_device(client, device));
    const Context& context = owner.device->worker->context();
    SLUICE_LET(memory, context.driver->memory_of(context.ordinal));
    SLUICE_LET(sizes, sizes_of(options, memory));
    SLUICE_LET(library, load_library<Cufft>());
    owner.device->limit_leftovers();
    const auto fft = std::make_shared<Fft>(owner, *library, options, sizes);
    SLUICE_TRY(fft->plan());
    return enter_handle(fft);
}

}  // namespace

Expected<Handle> open_fft(Handle client, int device, const FftOptions& options) {
    auto handle = plan_fft(client, device, options);
    if (handle.ok()) return handle;
    return prefixed(handle.status(), "fft: ");
}

Status close_fft(Handle handle) { return withdraw<Fft>(handle).status(); }

Status check_fft(Handle handle) { return hold<Fft>(handle).status(); }

Expected<Transfer> draft_fft(Attempt& attempt, Handle handle, const Argument& destination,
                             const Argument& source) {
    const Stream& stream = attempt.stream;
    SLUICE_LET(fft, attempt.section.find<Fft>(handle));
    if (fft->client != stream.client)
        return failure(Code::invalid_handle, "the plan belongs to another client");
    if (fft->device.index != stream.device.index) {
        return failure(Code::wrong_device, "the plan is for device ", fft->device.index,
                       ", but the stream is on device ", stream.device.index);
    }
    const FftSizes& sizes = fft->sizes;
    SLUICE_LET(to, find_operand(attempt, "the destination", destination, sizes.destination, sizes.alignment));
    SLUICE_LET(from, find_operand(attempt, "the source", source, sizes.source, sizes.alignment));
    const bool is_in_place = fft->options.kind <= FftKind::inverse && to.pointer() == from.pointer();
    if (to.overlaps(from) && !is_in_place) {
        return failure(Code::overlap,
                       "the destination overlaps the source: only a complex transform may, and then exactly");
    }
    const auto run = [held = share(*fft), written = to.pointer(), read = from.pointer()](const Turn& turn) {
        return held->run(turn, written, read);
    };
    return Transfer{draft_library_call(stream, run, sizes.launches), {to.on_host()}};
}

}  // namespace sluice::runtime
