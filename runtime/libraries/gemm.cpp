#include "runtime/libraries/libraries.hpp"

#include "runtime/libraries/abi.hpp"
#include "runtime/libraries/library_state.hpp"
#include "runtime/libraries/loader.hpp"
#include "runtime/libraries/operand.hpp"

namespace sluice::runtime {
namespace {

/// An estimate: a product that is split along its depth also clears and sums.
constexpr std::uint32_t gemm_launches = 3;

struct Cublas {
    static constexpr LibraryKind kind{"cuBLAS",
                                      "cublas",
                                      &Settings::cublas,
                                      {"libcublas.so.12", "libcublas.so.13"},
                                      {"cublas64_12.dll", "cublas64_13.dll"},
                                      true};

    void fill(OpenedLibrary& library) {
        library.find(destroy, "cublasDestroy_v2");
        library.find(set_stream, "cublasSetStream_v2");
        library.find(set_workspace, "cublasSetWorkspace_v2");
        library.find(set_math, "cublasSetMathMode");
        library.find(gemm_32, "cublasSgemm_v2");
        library.find(gemm_64, "cublasDgemm_v2");
        library.find(create, "cublasCreate_v2");
    }

    static Status check(cublas::Result result, const char* what) {
        if (result == cublas::Result::success) return {};
        if (result == cublas::Result::no_memory)
            return failure(Code::no_memory, "cuBLAS ran out of memory while ", what);
        return failure(Code::driver_error, "cuBLAS failed while ", what, ", with cublasStatus_t ",
                       static_cast<int>(result));
    }

    cublas::Create* create;
    cublas::Destroy* destroy;
    cublas::SetStream* set_stream;
    cublas::SetWorkspace* set_workspace;
    cublas::SetMath* set_math;
    cublas::Gemm<float>* gemm_32;
    cublas::Gemm<double>* gemm_64;
};

struct Matrices {
    void* c;
    const void* a;
    const void* b;
};

/// Hopper's kernels can use more than older ones.
std::uint64_t workspace_bytes_of(const Context& context) {
    const int major =
        context.driver->attribute(context.ordinal, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
    return std::uint64_t{major >= 9 && !context.driver->is_host ? 32U : 4U} << 20U;
}

/// One client's cuBLAS handle on one device. Its own handle is never given out: it has one so that closing
/// the client reclaims it. Any thread may use it.
class Multiplier : public Object {
public:
    static constexpr Kind kind = Kind::multiplier;

    Multiplier(const ClientDevice& owner, const Cublas& library)
        : Object(owner.client),
          worker_(*owner.device->worker),
          library_(library),
          state_(owner, workspace_bytes_of(worker_.context())) {}

    ~Multiplier() override {
        if (handle_ == nullptr) return;
        const platform::WaitForMemory patient;
        worker_.releaser().add([destroy = library_.destroy, handle = handle_](const Driver& /*driver*/) {
            if (const LibraryUse use; use.status().ok()) destroy(handle);
        });
    }

    Status run(const Turn& turn, const Product& product, const Matrices& matrices) {
        // Factors of 0 and 1 have kernels of their own.
        const auto kind_of = [](double factor) { return factor == 0 ? 0U : factor == 1 ? 1U : 2U; };
        const std::uint64_t options = product.transposes << 16U |
                                      static_cast<unsigned>(product.precision) << 8U |
                                      kind_of(product.alpha) << 4U | kind_of(product.beta);
        const LibraryState::Variant variant{product.rows,
                                            product.columns,
                                            product.depth,
                                            options,
                                            LibraryState::alignment_of(matrices.a),
                                            LibraryState::alignment_of(matrices.b),
                                            LibraryState::alignment_of(matrices.c)};
        return state_.use(turn, variant, [&](void* area) {
            SLUICE_TRY(prepare(turn.stream(), area, product));
            return Cublas::check(product.precision == 0
                                     ? multiply<float>(library_.gemm_32, product, matrices)
                                     : multiply<double>(library_.gemm_64, product, matrices),
                                 "multiplying");
        });
    }

private:
    Status prepare(CUstream stream, void* area, const Product& product) {
        if (handle_ == nullptr) {
            cublas::State* created = nullptr;
            SLUICE_TRY(Cublas::check(library_.create(&created), "starting"));
            handle_ = created;
        }
        // In this order, because choosing a stream resets the workspace.
        SLUICE_TRY(Cublas::check(library_.set_stream(handle_, stream), "choosing the stream"));
        SLUICE_TRY(Cublas::check(library_.set_workspace(handle_, area, state_.area_bytes()),
                                 "taking its workspace"));
        // Pedantic arithmetic keeps out TF32, whatever the environment asks for.
        return Cublas::check(
            library_.set_math(handle_, product.precision == 0 ? cublas::Math::pedantic : cublas::Math::usual),
            "choosing its arithmetic");
    }

    /// Read by columns, each matrix is its transpose, and the transpose of a * b is b' * a'.
    template <class Real>
    cublas::Result multiply(cublas::Gemm<Real>* gemm, const Product& product,
                            const Matrices& matrices) const {
        using enum cublas::Operation;
        const bool turns_a = (product.transposes & Product::transpose_a) != 0;
        const bool turns_b = (product.transposes & Product::transpose_b) != 0;
        const auto rows = static_cast<int>(product.rows);
        const auto columns = static_cast<int>(product.columns);
        const auto depth = static_cast<int>(product.depth);
        const auto alpha = static_cast<Real>(product.alpha);
        const auto beta = static_cast<Real>(product.beta);
        return gemm(handle_, turns_b ? transpose : none, turns_a ? transpose : none, columns, rows, depth,
                    &alpha, static_cast<const Real*>(matrices.b), std::max(turns_b ? depth : columns, 1),
                    static_cast<const Real*>(matrices.a), std::max(turns_a ? rows : depth, 1), &beta,
                    static_cast<Real*>(matrices.c), std::max(columns, 1));
    }

    Worker& worker_;
    const Cublas& library_;
    cublas::State* handle_ = nullptr;
    LibraryState state_;
};

Status open_multiplier(const ClientDevice& owner) {
    if (owner.client->is_closed()) return client_closed();
    SLUICE_LET(library, load_library<Cublas>());
    SLUICE_LET(handle, enter_handle(std::make_shared<Multiplier>(owner, *library)));
    if (Handle none = 0; !owner.device->multiplier.compare_exchange_strong(none, handle))
        withdraw_handle(handle);
    return {};
}

/// Gives the bytes of an element.
Expected<std::uint64_t> check_product(const Product& product) {
    SLUICE_LET(real, real_bytes_of(product.precision));
    if (product.transposes > (Product::transpose_a | Product::transpose_b)) {
        return failure(Code::invalid_argument, "transposes is ", product.transposes,
                       ": give only SLUICE_TRANSPOSE_ flags");
    }
    const std::uint64_t rows = product.rows;
    const std::uint64_t columns = product.columns;
    const std::uint64_t depth = product.depth;
    if (std::max({rows, columns, depth}) > INT32_MAX ||
        std::max({rows * columns, rows * depth, depth * columns}) > UINT64_MAX / real) {
        return failure(Code::invalid_argument, "a product of ", rows, " rows, ", columns,
                       " columns and depth ", depth, " is too large: each may be at most ", INT32_MAX,
                       ", and a matrix's bytes must fit 64 bits");
    }
    return real;
}

}  // namespace

Status prepare_gemm(const Product& product) {
    SLUICE_TRY(check_product(product).status());
    return load_library<Cublas>().status();
}

Expected<Transfer> draft_gemm(Attempt& attempt, const Product& product, const Argument& c, const Argument& a,
                              const Argument& b) {
    SLUICE_LET(real, check_product(product));
    SLUICE_LET(result, find_operand(attempt, "matrix c", c, real * product.rows * product.columns, real));
    SLUICE_LET(left, find_operand(attempt, "matrix a", a, real * product.rows * product.depth, real));
    SLUICE_LET(right, find_operand(attempt, "matrix b", b, real * product.depth * product.columns, real));
    if (result.overlaps(left) || result.overlaps(right)) {
        return failure(Code::overlap, "matrix c overlaps matrix ", result.overlaps(left) ? "a" : "b",
                       ": give the result a place of its own");
    }
    const Stream& stream = attempt.stream;
    auto* const multiplier = attempt.section.try_find<Multiplier>(stream.device.multiplier);
    if (multiplier == nullptr)
        return attempt.prepare(
            [owner = ClientDevice{stream.client, &stream.device}] { return open_multiplier(owner); });
    const Matrices matrices{result.pointer(), left.pointer(), right.pointer()};
    const auto run = [held = share(*multiplier), product, matrices](const Turn& turn) {
        return held->run(turn, product, matrices);
    };
    return Transfer{draft_library_call(stream, run, gemm_launches), {result.on_host()}};
}

}  // namespace sluice::runtime
