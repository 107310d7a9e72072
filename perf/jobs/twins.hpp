// The solver and the tomography pipeline of examples/, as one would write them in plain CUDA.
#pragma once

#include <cufft.h>

#include "lanes/cuda_owners.hpp"
#include "solver/algebra.hpp"
#include "solver/problem.hpp"
#include "solver/scalars.hpp"
#include "tomography/scan.hpp"

namespace sluice::perf {

class PlainSolver {
public:
    PlainSolver(const solver::Problem& problem, solver::Algebra& algebra)
        : problem_(problem), algebra_(algebra) {}

    /// Returns the iterations that it took.
    int solve(std::span<double> solution) const;

private:
    void iterate() const;

    const solver::Problem& problem_;
    solver::Algebra& algebra_;
    std::size_t length_ = problem_.sources.size();
    CudaStream stream_ = make_cuda_stream();
    DeviceArray<double> solution_ = make_device_array<double>(length_);
    DeviceArray<double> residual_ = make_device_array<double>(length_);
    DeviceArray<double> direction_ = make_device_array<double>(length_);
    DeviceArray<double> product_ = make_device_array<double>(length_);
    DeviceArray<double> zeros_ = make_device_array<double>(problem_.side);
    DeviceArray<double> scalars_ = make_device_array<double>(solver::scalar_count);
    PinnedArray<double> norm_on_host_ = make_pinned_array<double>(1);
};

class PlainTomography {
public:
    explicit PlainTomography(unsigned lines);
    PlainTomography(const PlainTomography&) = delete;
    PlainTomography& operator=(const PlainTomography&) = delete;
    ~PlainTomography() { cufftDestroy(plan_); }

    /// Returns when the results are in pinned memory.
    void process(const std::uint16_t* samples) const;
    [[nodiscard]] std::span<const std::uint8_t> image() const { return {image_on_host_.get(), pixels_}; }
    [[nodiscard]] const tomography::Statistics& statistics() const { return *statistics_on_host_; }

private:
    unsigned lines_;
    unsigned sample_count_ = lines_ * tomography::samples_per_line;
    unsigned pixels_ = lines_ * tomography::depths;
    CudaStream stream_ = make_cuda_stream();
    DeviceArray<std::uint16_t> samples_ = make_device_array<std::uint16_t>(sample_count_);
    DeviceArray<float> windowed_ = make_device_array<float>(sample_count_);
    DeviceArray<cufftComplex> spectra_ = make_device_array<cufftComplex>(lines_ * tomography::bins_per_line);
    DeviceArray<std::uint8_t> image_ = make_device_array<std::uint8_t>(pixels_);
    DeviceArray<tomography::Statistics> statistics_ = make_device_array<tomography::Statistics>(1);
    PinnedArray<std::uint8_t> image_on_host_ = make_pinned_array<std::uint8_t>(pixels_);
    PinnedArray<tomography::Statistics> statistics_on_host_ = make_pinned_array<tomography::Statistics>(1);
    cufftHandle plan_ = 0;
};

}  // namespace sluice::perf
