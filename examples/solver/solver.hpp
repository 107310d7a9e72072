// Conjugate gradients, with three kernels and four library calls an iteration.
#pragma once

#include <functional>

#include "algebra.hpp"
#include "example.hpp"
#include "problem.hpp"
#include "scalars.hpp"

namespace solver {

enum class Way { borrowing, queued_function };

/// The rows of the grid that one process solves for.
struct Share {
    unsigned rank = 0;
    unsigned ranks = 1;
    /// Replaces the values by their sums over all ranks, in the stream's order.
    std::function<void(const sluice::Stream&, const sluice::BufferView<double>&)> add_up = {};
};

class Solver {
public:
    /// The ranks must divide the grid's side. `algebra` is for vectors of one rank's rows.
    Solver(sluice::Device device, const Problem& problem, Algebra& algebra, Way way, Share share = {})
        : device_(device), problem_(problem), algebra_(algebra), way_(way), share_(std::move(share)) {}

    /// Fills `solution` with this rank's rows, and returns the iterations that it took.
    int solve(std::span<double> solution) const {
        stream_.fill(solution_, 0);
        stream_.fill(edges_, 0);
        stream_.upload(residual_, std::span(problem_.sources).subspan(share_.rank * length_, length_));
        stream_.copy(direction_, residual_);
        stream_.fill(scalar(new_norm), problem_.norm);
        for (int iteration = 1; iteration <= Problem::most_iterations; ++iteration) {
            iterate();
            if (iteration % Problem::iterations_per_test != 0) continue;
            stream_.copy(norm_on_host_, scalar(new_norm)).wait();
            if (!problem_.is_solved_at(norm_on_host_.host()[0])) continue;
            stream_.download(solution, solution_).wait();
            return iteration;
        }
        throw std::runtime_error("wrong result: the solver does not converge");
    }

private:
    void iterate() const {
        const sluice::Shape grid{length_ / side_, side_};
        if (share_.ranks > 1) exchange_edges();
        stream_.launch(apply_, grid, product_, direction_, edge(2 * share_.rank), edge(2 * share_.rank + 3));
        use_library(&Algebra::dot, direction_.data(), product_.data(), scalar(curvature).data());
        if (share_.ranks > 1) share_.add_up(stream_, scalar(curvature));
        stream_.launch(choose_, {1, 1}, scalars_);
        use_library(&Algebra::add_scaled, scalar(step).data(), direction_.data(), solution_.data());
        use_library(&Algebra::add_scaled, scalar(minus_step).data(), product_.data(), residual_.data());
        use_library(&Algebra::sum_squares, residual_.data(), scalar(new_norm).data());
        if (share_.ranks > 1) share_.add_up(stream_, scalar(new_norm));
        stream_.launch(turn_, grid, direction_, residual_, scalars_);
    }

    template <class Function, class... Pointers>
    void use_library(Function function, Pointers... pointers) const {
        const auto call = [function, &algebra = algebra_, pointers...](sluice::RawStream raw) {
            (algebra.*function)(raw, pointers...);
        };
        if (way_ == Way::borrowing) {
            call(stream_.borrow().raw());
        } else {
            stream_.call(call);
        }
    }

    /// Each rank writes its first and last rows among zeros, so their sum is all ranks' edges.
    void exchange_edges() const {
        stream_.fill(edges_, 0);
        stream_.copy(edge(2 * share_.rank + 1), direction_.subview(0, side_));
        stream_.copy(edge(2 * share_.rank + 2), direction_.subview(length_ - side_, side_));
        share_.add_up(stream_, edges_);
    }

    [[nodiscard]] sluice::BufferView<double> scalar(Scalar which) const { return scalars_.subview(which, 1); }
    [[nodiscard]] sluice::BufferView<double> edge(unsigned row) const {
        return edges_.subview(row * side_, side_);
    }

    sluice::Device device_;
    const Problem& problem_;
    Algebra& algebra_;
    Way way_;
    Share share_;
    unsigned side_ = problem_.side;
    unsigned length_ = side_ * side_ / share_.ranks;

    sluice::Module module_ = example::load_kernels(device_, "solver_kernels");
    sluice::Kernel apply_ = module_.kernel("apply_laplacian");
    sluice::Kernel choose_ = module_.kernel("choose_step");
    sluice::Kernel turn_ = module_.kernel("turn_direction");
    sluice::Stream stream_ = device_.stream();
    sluice::Buffer<double> solution_ = device_.allocate<double>(length_);
    sluice::Buffer<double> residual_ = device_.allocate<double>(length_);
    sluice::Buffer<double> direction_ = device_.allocate<double>(length_);
    sluice::Buffer<double> product_ = device_.allocate<double>(length_);
    /// A row of zeros, two rows for each rank, and another of zeros.
    sluice::Buffer<double> edges_ = device_.allocate<double>((2 * share_.ranks + 2) * side_);
    sluice::Buffer<double> scalars_ = device_.allocate<double>(scalar_count);
    sluice::Buffer<double> norm_on_host_ = device_.allocate_pinned<double>(1);
};

}  // namespace solver
