#include <cmath>

#include "catch.hpp"
#include "reference.hpp"
#include "support/child.hpp"
#include "support/threads.hpp"

namespace sluice::test {
namespace {

template <class T>
double error_of_product(const Rig& rig, const Stream& stream, const Product& product,
                        std::uint64_t seed = 1) {
    // One more than is needed, which must stay as it is.
    const Reals a = random_reals(std::size_t{product.rows} * product.depth + 1, seed);
    const Reals b = random_reals(std::size_t{product.depth} * product.columns + 1, seed + 100);
    Reals c = random_reals(std::size_t{product.rows} * product.columns + 1, seed + 200);
    if (product.beta == 0) std::fill(c.begin(), c.end() - 1, NAN);
    const auto result = uploaded<T>(rig, c);
    // The factors are freed as soon as the product is submitted.
    const Ticket ticket = stream.gemm(product, result, uploaded<T>(rig, a), uploaded<T>(rig, b));
    // cuBLAS's first use can take longer than anything else is given.
    ticket.wait();
    return relative_error(fetched(rig, result), multiplied(product, c, a, b));
}

/// For a process's last test, before its rig: an exit that overtook the release of cuBLAS's handle would look
/// like a leak.
struct SettlesAtEnd {
    ~SettlesAtEnd() { CHECK_NOTHROW(settle(0)); }
};

TEMPLATE_TEST_CASE("a product matches the definition, whatever is transposed or empty", "", float, double) {
    const Rig rig;
    for (Product product : {Product{5, 7, 3}, Product{33, 1, 17, false, false, -0.5, 2}, Product{1, 9, 1},
                            Product{64, 96, 128, false, false, 1.5, 1}, Product{4, 3, 0, false, false, 1, 2},
                            Product{4, 3, 0}, Product{0, 3, 2}, Product{3, 0, 2}}) {
        for (const int flags : {0, 1, 2, 3}) {
            product.transpose_a = flags % 2 == 1;
            product.transpose_b = flags >= 2;
            INFO(product.rows << " by " << product.columns << " by " << product.depth << ", flags " << flags);
            CHECK(error_of_product<TestType>(rig, rig.stream, product) < tolerance<TestType>);
        }
    }
}

TEST_CASE("a product keeps single precision where the environment asks for TF32") {
    if (delegated_to_child({{"NVIDIA_TF32_OVERRIDE", "1"}})) return;
    const SettlesAtEnd settling;
    const Rig rig;
    CHECK(error_of_product<float>(rig, rig.stream, {128, 128, 128}) < tolerance<float>);
}

TEST_CASE("a product runs in order with kernels, alone and in a group") {
    const Rig rig;
    const Module module = rig.device.load_module_file(module_path("library_kernels"));
    const Kernel shift = module.kernel("scale_and_shift");
    const Product product{.rows = 6, .columns = 6, .depth = 6, .alpha = 0.25};
    Reals expected = random_reals(36);
    const Reals weights = random_reals(36, 2);
    const auto x = uploaded<float>(rig, expected);
    const auto w = uploaded<float>(rig, weights);
    const auto y = rig.device.allocate<float>(36);
    Group group = rig.client.group();
    group.launch(shift, some_threads, y, 36U, 1.0F, -1.0F).gemm<float>(product, x, Parameter{0}, w);
    for (int round = 0; round < 20; ++round) {
        rig.stream.launch(shift, some_threads, x, 36U, 2.0F, 0.125F * static_cast<float>(round));
        rig.stream.gemm(product, y, x, w);
        rig.stream.submit(group, y);
        expected = multiplied(product, expected, scaled_and_shifted(expected, 2, 0.125 * round), weights);
        expected = multiplied(product, expected, scaled_and_shifted(expected, 1, -1), weights);
    }
    CHECK(relative_error(fetched(rig, x), expected) < tolerance<float>);
}

TEST_CASE("several streams and threads of a client multiply at once, from its first product on") {
    const Rig rig;
    std::array<double, 4> errors{};
    on_threads(errors.size(), [&](std::size_t thread) {
        const Stream stream = rig.device.stream();
        // So deep that cuBLAS splits it, and sums the parts in its workspace.
        for (std::size_t round = 0; round < scaled(6, 2); ++round)
            errors[thread] += error_of_product<double>(rig, stream, {24, 16, 4096}, 10 * thread + round + 1);
    });
    for (const double error : errors) CHECK(error < tolerance<double>);
}

TEST_CASE("closing a client reclaims its plans and its libraries' memory") {
    settle(0);
    const tap::Count allocations("cuMemAlloc");
    const tap::Count frees("cuMemFree");
    const Rig rig;
    const Fft plan = rig.device.fft({.width = 20011});
    CHECK(error_of_product<float>(rig, rig.stream, {8, 8, 8}) < tolerance<float>);
    REQUIRE(rig.client.close());
    CHECK(call(sluice_fft_close, plan.handle()) == named(SLUICE_INVALID_HANDLE, "stale"));
    CHECK(eventually([&] { return frees.total() >= allocations.total(); }));
}

TEST_CASE("a product that finds no room for its workspace fails its ticket, and says why") {
    const Rig rig(0, {.device_memory_cap = megabyte});
    const auto values = uploaded<float>(rig, Reals(2));
    const Ticket ticket = rig.stream.gemm({1, 1, 1}, values.subview(1, 1), values, values);
    CHECK(attempt([&] { ticket.wait(); }) == named(SLUICE_NO_MEMORY, "work area"));
}

TEST_CASE("a bad product is refused at the submit, and named") {
    const Rig rig;
    const auto buffer = uploaded<double>(rig, Reals(12));
    const auto far = rig.client.device(1).allocate<double>(4);
    const auto at = [&](std::uint64_t offset) { return place_in(buffer.handle(), offset); };
    const sluice_product good{sizeof good, SLUICE_FLOAT64, 2, 2, 2, 0, 1, 0};
    const auto run = [&](sluice_product product, sluice_argument c, sluice_argument a, sluice_argument b) {
        return call(sluice_gemm, rig.stream.handle(), &product, &c, &a, &b, nullptr);
    };
    const auto with = [&](auto field, auto value) {
        sluice_product product = good;
        product.*field = value;
        return run(product, at(0), at(32), at(64));
    };
    CHECK(run(good, at(0), at(32), at(32)) == ok);
    CHECK(run(good, at(0), at(32), at(72)) == named(SLUICE_OUT_OF_BOUNDS, "matrix b"));
    CHECK(run(good, at(0), at(36), at(64)) == named(SLUICE_INVALID_ARGUMENT, "matrix a", "aligned to 8"));
    CHECK(run(good, at(0), at(24), at(64)) == named(SLUICE_OVERLAP, "matrix a"));
    CHECK(run(good, at(64), at(0), at(64)) == named(SLUICE_OVERLAP, "matrix b"));
    CHECK(run(good, place_in(far.handle()), at(0), at(0)) == named(SLUICE_WRONG_DEVICE, "matrix c"));
    CHECK(with(&sluice_product::precision, 7) == named(SLUICE_INVALID_ARGUMENT, "precision is 7"));
    CHECK(with(&sluice_product::transposes, 4U) == named(SLUICE_INVALID_ARGUMENT, "transposes is 4"));
    CHECK(with(&sluice_product::depth, 1U << 31U) == named(SLUICE_INVALID_ARGUMENT, "too large"));
    CHECK(with(&sluice_product::struct_size, 8U) == named(SLUICE_INVALID_ARGUMENT, "struct_size is 8"));
    CHECK(run({sizeof good, SLUICE_FLOAT64, INT32_MAX, INT32_MAX, 1, 0, 1, 0}, at(0), at(32), at(64)) ==
          named(SLUICE_INVALID_ARGUMENT, "64 bits"));
    const sluice_argument place = at(0);
    CHECK(call(sluice_group_gemm, rig.client.group().handle(), nullptr, &place, &place, &place) ==
          named(SLUICE_INVALID_ARGUMENT, "product"));
    CHECK(attempt([&] {
              rig.stream.gemm({2, 2, 2}, buffer.subview(8, 3), buffer, buffer);
          }) == named(SLUICE_OUT_OF_BOUNDS, "matrix c", "24 bytes"));
    CHECK(synchronize(rig.stream) == ok);
}

TEST_CASE("a missing cuBLAS is named, and looked for again") {
    const SettlesAtEnd settling;
    const Rig rig;
    {
        const Setting missing("cublas", library_directory() / "absent.so", "");
        CHECK(attempt([&] {
                  error_of_product<float>(rig, rig.stream, {2, 2, 2});
              }) == named(SLUICE_NO_LIBRARY, "cuBLAS", "absent.so"));
        CHECK(attempt([&] {
                  rig.client.group().gemm<float>({2, 2, 2}, Parameter{0}, Parameter{1}, Parameter{2});
              }) == named(SLUICE_NO_LIBRARY, "cuBLAS"));
    }
    CHECK(error_of_product<float>(rig, rig.stream, {2, 2, 2}) < tolerance<float>);
}

}  // namespace
}  // namespace sluice::test
