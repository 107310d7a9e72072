// DLPack's capsules, read and written by nanobind.
#include <nanobind/ndarray.h>
#include <nanobind/stl/vector.h>

#include "calls.hpp"

namespace sluice::python {
namespace {

/// Owns what a capsule held.
struct Tensor {
    nb::ndarray<nb::ro> array;
};

}  // namespace

void bind_dlpack(nb::module_& module) {
    using namespace nb::literals;
    nb::class_<Tensor>(module, "Tensor")
        .def(nb::init<nb::ndarray<nb::ro>>(), "capsule"_a.noconvert())
        .def("describe", [](const Tensor& tensor) {
            const auto& array = tensor.array;
            const nb::dlpack::dtype type = array.dtype();
            return nb::make_tuple(reinterpret_cast<std::uintptr_t>(array.data()),
                                  std::vector(array.shape_ptr(), array.shape_ptr() + array.ndim()),
                                  std::vector(array.stride_ptr(), array.stride_ptr() + array.ndim()),
                                  type.code, type.bits * type.lanes);
        });
    module.def("export", [](std::uintptr_t address, const std::vector<std::size_t>& shape, std::uint8_t code,
                            std::uint8_t bits, int ordinal, nb::handle owner) {
        return nb::ndarray<nb::array_api>(reinterpret_cast<void*>(address), shape.size(), shape.data(), owner,
                                          nullptr, {code, bits, 1}, nb::device::cuda::value, ordinal);
    });
}

}  // namespace sluice::python
