// cuFFT's names, on the CPU: packed data of one or two dimensions, with the caller's work area. Like cuFFT,
// it computes in that area, and a real inverse transform spoils its source.
#include <algorithm>
#include <limits>
#include <map>
#include <memory>
#include <mutex>

#include "stream_order.hpp"
#include "transform.hpp"

namespace sluice::stand_in {
namespace {

using cufft::Result;
using cufft::Type;

struct Layout {
    Type type;
    std::size_t height;
    std::size_t width;
    std::size_t batch;
    Transform along_row{width};
    Transform along_column{height};
};

struct PlanState {
    std::shared_ptr<const Layout> layout;
    CUstream stream = nullptr;
    Point* area = nullptr;
};

struct Plans {
    std::mutex mutex;
    std::map<cufft::Plan, PlanState> live;
    cufft::Plan last = 0;
};

Plans& all_plans() {
    static auto* const plans = new Plans;
    return *plans;
}

template <class Action>
Result with_plans(Action action) {
    try {
        const std::lock_guard lock(all_plans().mutex);
        return action(all_plans());
    } catch (const std::out_of_range&) {
        return Result::invalid_plan;
    } catch (const std::exception&) {
        return Result::no_memory;
    }
}

template <class Change>
Result change_plan(cufft::Plan plan, Change change) {
    return with_plans([&](Plans& plans) {
        change(plans.live.at(plan));
        return Result::success;
    });
}

enum class Side { real, half, whole };

std::size_t row_reals(Side side, std::size_t width) {
    return side == Side::real ? width : 2 * (side == Side::half ? width / 2 + 1 : width);
}

/// An inverse transform is a forward one between conjugates, which `sign` makes.
template <class Real>
void read_points(const Layout& layout, Side side, const Real* source, double sign, Point* points) {
    const std::size_t pitch = row_reals(side, layout.width);
    for (std::size_t row = 0; row < layout.height; ++row) {
        const Real* own = source + row * pitch;
        const Real* mirror = source + (layout.height - row) % layout.height * pitch;
        for (std::size_t column = 0; column < layout.width; ++column, ++points) {
            const std::size_t mirrored = 2 * (layout.width - column);
            if (side == Side::real) {
                *points = own[column];
            } else if (2 * column < pitch) {
                *points = {own[2 * column], sign * own[2 * column + 1]};
            } else {
                *points = {mirror[mirrored], -sign * mirror[mirrored + 1]};
            }
        }
    }
}

template <class Real>
void write_points(const Layout& layout, Side side, const Point* points, double sign, Real* destination) {
    const std::size_t count = side == Side::half ? layout.width / 2 + 1 : layout.width;
    for (std::size_t row = 0; row < layout.height; ++row, points += layout.width) {
        for (std::size_t column = 0; column < count; ++column) {
            *destination++ = static_cast<Real>(points[column].real());
            if (side != Side::real) *destination++ = static_cast<Real>(sign * points[column].imag());
        }
    }
}

template <class Real>
void transform_batch(const PlanState& state, Side from, Real* source, Side to, Real* destination,
                     double sign) {
    const Layout& layout = *state.layout;
    Point* const scratch = state.area + layout.height * layout.width;
    const std::size_t source_reals = layout.height * row_reals(from, layout.width);
    for (std::size_t item = 0; item < layout.batch; ++item) {
        read_points(layout, from, source, sign, state.area);
        if (to == Side::real) std::fill_n(source, source_reals, std::numeric_limits<Real>::quiet_NaN());
        for (std::size_t row = 0; row < layout.height; ++row)
            layout.along_row.run(state.area + row * layout.width, 1, scratch);
        for (std::size_t column = 0; column < layout.width && layout.height > 1; ++column)
            layout.along_column.run(state.area + column, layout.width, scratch);
        write_points(layout, to, state.area, sign, destination);
        source += source_reals;
        destination += layout.height * row_reals(to, layout.width);
    }
}

template <class Real>
Result execute(cufft::Plan plan, Type type, Side from, void* source, Side to, void* destination,
               int direction) {
    PlanState state;
    const Result found = change_plan(plan, [&](const PlanState& current) { state = current; });
    if (found != Result::success || !state.layout || state.layout->type != type) return Result::invalid_plan;
    const auto addresses =
        reinterpret_cast<std::uintptr_t>(source) | reinterpret_cast<std::uintptr_t>(destination);
    if (state.area == nullptr || addresses % (2 * sizeof(Real)) != 0) return Result::invalid_value;
    const auto job = [=] {
        transform_batch(state, from, static_cast<Real*>(source), to, static_cast<Real*>(destination),
                        -direction);
    };
    return enqueue(state.stream, job) ? Result::success : Result::failed;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are cuFFT's

SLUICE_STAND_IN Result cufftCreate(cufft::Plan* plan) {
    return with_plans([&](Plans& plans) {
        plans.live[*plan = ++plans.last] = {};
        return Result::success;
    });
}

SLUICE_STAND_IN Result cufftDestroy(cufft::Plan plan) {
    return with_plans(
        [&](Plans& plans) { return plans.live.erase(plan) > 0 ? Result::success : Result::invalid_plan; });
}

SLUICE_STAND_IN Result cufftSetAutoAllocation(cufft::Plan /*plan*/, int allocates) {
    return allocates == 0 ? Result::success : Result::invalid_value;
}

SLUICE_STAND_IN Result cufftMakePlanMany64(cufft::Plan plan, int rank, std::int64_t* extents,
                                           std::int64_t* source_layout, std::int64_t, std::int64_t,
                                           std::int64_t* destination_layout, std::int64_t, std::int64_t,
                                           Type type, std::int64_t batch, std::size_t* work_bytes) {
    if (source_layout != nullptr || destination_layout != nullptr) return Result::invalid_value;
    if (rank < 1 || rank > 2 || std::min({extents[0], extents[rank - 1], batch}) < 1)
        return Result::invalid_size;
    std::shared_ptr<const Layout> layout;
    try {
        layout = std::make_shared<const Layout>(
            Layout{type, static_cast<std::size_t>(rank == 2 ? extents[0] : 1),
                   static_cast<std::size_t>(extents[rank - 1]), static_cast<std::size_t>(batch)});
    } catch (const std::exception&) {
        return Result::no_memory;
    }
    const std::size_t scratch =
        std::max(layout->along_row.scratch_points(), layout->along_column.scratch_points());
    *work_bytes = (layout->height * layout->width + scratch) * sizeof(Point);
    return change_plan(plan, [&](PlanState& state) { state.layout = layout; });
}

SLUICE_STAND_IN Result cufftSetStream(cufft::Plan plan, CUstream stream) {
    return change_plan(plan, [&](PlanState& state) { state.stream = stream; });
}

SLUICE_STAND_IN Result cufftSetWorkArea(cufft::Plan plan, void* area) {
    return change_plan(plan, [&](PlanState& state) { state.area = static_cast<Point*>(area); });
}

SLUICE_STAND_IN Result cufftExecC2C(cufft::Plan plan, void* source, void* destination, int direction) {
    return execute<float>(plan, Type::c2c, Side::whole, source, Side::whole, destination, direction);
}

SLUICE_STAND_IN Result cufftExecZ2Z(cufft::Plan plan, void* source, void* destination, int direction) {
    return execute<double>(plan, Type::z2z, Side::whole, source, Side::whole, destination, direction);
}

SLUICE_STAND_IN Result cufftExecR2C(cufft::Plan plan, void* source, void* destination) {
    return execute<float>(plan, Type::r2c, Side::real, source, Side::half, destination, cufft::forward);
}

SLUICE_STAND_IN Result cufftExecD2Z(cufft::Plan plan, void* source, void* destination) {
    return execute<double>(plan, Type::d2z, Side::real, source, Side::half, destination, cufft::forward);
}

SLUICE_STAND_IN Result cufftExecC2R(cufft::Plan plan, void* source, void* destination) {
    return execute<float>(plan, Type::c2r, Side::half, source, Side::real, destination, cufft::inverse);
}

SLUICE_STAND_IN Result cufftExecZ2D(cufft::Plan plan, void* source, void* destination) {
    return execute<double>(plan, Type::z2d, Side::half, source, Side::real, destination, cufft::inverse);
}

// NOLINTEND(readability-identifier-naming)

}  // namespace sluice::stand_in
