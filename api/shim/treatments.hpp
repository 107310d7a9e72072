// How each of the driver's functions is treated. What is not listed goes direct: a drain, then the real call.
#pragma once

#include <functional>
#include <string_view>

#include "call.hpp"

namespace sluice::shim {

/// One version of a function: the first CUDA that has it, and the name that it is exported by.
struct Signature {
    int version = 0;
    std::string_view exported = {};
};

/// By the site's name. `has` tells whether the function is of that version.
Hook choose_hook(Site& site, const std::function<bool(const Signature&)>& has);

Answer pass_through(Call& call);

// routing.cpp
Answer go_direct(Call& call);
Answer on_stream(Call& call);
Answer of_unknown_size(Call& call);
Answer on_unknown_stream(Call& call);

// dispatch.cpp
Answer get_address(Call& call);
Answer choose_context(Call& call);
void forget_chosen_context(CUcontext context);

// launches.cpp
Answer launch(Call& call);
Answer launch_configured(Call& call);

// copies.cpp
Answer copy_unified(Call& call);
Answer copy_to_device(Call& call);
Answer copy_to_host(Call& call);
Answer copy_on_device(Call& call);
Answer fill_8(Call& call);
Answer fill_16(Call& call);
Answer fill_32(Call& call);

// events.cpp
Answer create_event(Call& call);
Answer destroy_event(Call& call);
Answer record_event(Call& call);
Answer record_event_with_flags(Call& call);
Answer wait_for_event(Call& call);
Answer query_event(Call& call);
Answer synchronize_event(Call& call);
void forget_events();

// kernels.cpp
Answer set_function_attribute(Call& call);
Answer set_kernel_attribute(Call& call);
Answer set_cache_preference(Call& call);
Answer set_limit(Call& call);
Answer query_function_at_1(Call& call);
Answer query_function_at_2(Call& call);
Answer invalidate_kernels(Call& call);

// modules.cpp
Answer load_module(Call& call);
Answer load_module_file(Call& call);
Answer find_texture(Call& call);

// lifetimes.cpp
Answer synchronize_stream(Call& call);
Answer synchronize_context(Call& call);
Answer synchronize_named_context(Call& call);
Answer create_stream(Call& call);
Answer destroy_stream(Call& call);
Answer set_stream_attribute(Call& call);
Answer begin_capture(Call& call);
Answer end_capture(Call& call);
Answer retain_primary(Call& call);
Answer release_primary(Call& call);
Answer reset_primary(Call& call);
Answer destroy_context(Call& call);

}  // namespace sluice::shim
