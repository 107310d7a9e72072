#include "jobs/twins.hpp"

#include "lanes/plain_calls.hpp"
#include "solver/kernels.cu"
#include "tomography/kernels.cu"

namespace sluice::perf {
namespace {

void require_fft(cufftResult result, const char* call) {
    if (result != CUFFT_SUCCESS) throw std::runtime_error(call + (": status " + std::to_string(result)));
}

template <class T>
void zero(T* values, std::size_t count, const CudaStream& stream) {
    require(cudaMemsetAsync(values, 0, count * sizeof(T), stream.get()), "cudaMemsetAsync");
}

}  // namespace

int PlainSolver::solve(std::span<double> solution) const {
    using solver::Problem;
    zero(solution_.get(), length_, stream_);
    zero(zeros_.get(), problem_.side, stream_);
    upload_plain(residual_.get(), problem_.sources.data(), length_, stream_);
    require(cudaMemcpyAsync(direction_.get(), residual_.get(), length_ * sizeof(double),
                            cudaMemcpyDeviceToDevice, stream_.get()),
            "cudaMemcpyAsync");
    upload_plain(scalars_.get() + solver::new_norm, &problem_.norm, 1, stream_);
    for (int iteration = 1; iteration <= Problem::most_iterations; ++iteration) {
        iterate();
        if (iteration % Problem::iterations_per_test != 0) continue;
        download_plain(norm_on_host_.get(), scalars_.get() + solver::new_norm, 1, stream_);
        finish(stream_);
        if (!problem_.is_solved_at(*norm_on_host_)) continue;
        download_plain(solution.data(), solution_.get(), length_, stream_);
        finish(stream_);
        return iteration;
    }
    throw std::runtime_error("wrong result: the solver does not converge");
}

void PlainSolver::iterate() const {
    const cudaStream_t stream = stream_.get();
    const unsigned side = problem_.side;
    double* const scalars = scalars_.get();
    apply_laplacian<<<side, side, 0, stream>>>(product_.get(), direction_.get(), zeros_.get(), zeros_.get());
    algebra_.dot(stream, direction_.get(), product_.get(), scalars + solver::curvature);
    choose_step<<<1, 1, 0, stream>>>(scalars);
    algebra_.add_scaled(stream, scalars + solver::step, direction_.get(), solution_.get());
    algebra_.add_scaled(stream, scalars + solver::minus_step, product_.get(), residual_.get());
    algebra_.sum_squares(stream, residual_.get(), scalars + solver::new_norm);
    turn_direction<<<side, side, 0, stream>>>(direction_.get(), residual_.get(), scalars);
}

PlainTomography::PlainTomography(unsigned lines) : lines_(lines) {
    require_fft(cufftPlan1d(&plan_, tomography::samples_per_line, CUFFT_R2C, static_cast<int>(lines)),
                "cufftPlan1d");
    require_fft(cufftSetStream(plan_, stream_.get()), "cufftSetStream");
}

void PlainTomography::process(const std::uint16_t* samples) const {
    using tomography::block_threads;
    const cudaStream_t stream = stream_.get();
    upload_plain(samples_.get(), samples, sample_count_, stream_);
    zero(statistics_.get(), 1, stream_);
    window_lines<<<sample_count_ / block_threads, block_threads, 0, stream>>>(windowed_.get(),
                                                                              samples_.get());
    require_fft(cufftExecR2C(plan_, windowed_.get(), spectra_.get()), "cufftExecR2C");
    render_depths<<<pixels_ / block_threads, block_threads, 0, stream>>>(image_.get(), statistics_.get(),
                                                                         &spectra_->x);
    download_plain(image_on_host_.get(), image_.get(), pixels_, stream_);
    download_plain(statistics_on_host_.get(), statistics_.get(), 1, stream_);
    finish(stream_);
}

}  // namespace sluice::perf
