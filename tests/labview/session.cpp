#include "session.hpp"

namespace stand_in {

Session::Session(Vi& owner, const std::string& name) : vi(owner) {
    RUN(vi, open, instance, in(name), &handle);
    RUN(vi, stream_open, handle, 0, &stream);
    std::int32_t is_host = 0;
    RUN(vi, device_describe, 0, nullptr, 0, &is_host);
    is_on_host = is_host != 0;
}

std::filesystem::path Session::path_of(const std::string& module_name) const {
    return program_directory() / "../lib/kernels" / (module_name + (is_on_host ? ".host" : ".fatbin"));
}

Handle Session::load(const std::string& module_name) const {
    Handle module = 0;
    RUN(vi, load, handle, 0, in(as_string(path_of(module_name))), &module);
    return module;
}

Handle Session::kernel(Handle module, const std::string& name) const {
    Handle found = 0;
    RUN(vi, kernel, module, in(name), &found);
    return found;
}

Handle Session::allocate(std::uint64_t bytes) const {
    Handle buffer = 0;
    RUN(vi, allocate, handle, 0, bytes, &buffer);
    return buffer;
}

Handle Session::words(const Words& values) const {
    const Handle buffer = allocate(values.size() * 4);
    RUN(vi, upload_u32, instance, stream, buffer, at_start, in(values), size_of(values), patience);
    return buffer;
}

Words Session::read(Handle buffer, std::size_t count) const {
    Handle result = 0;
    Words values(count);
    RUN(vi, download, instance, stream, buffer, at_start, count * 4, patience, &result);
    RUN(vi, fetch_u32, instance, result, out(values), size_of(values), patience);
    return values;
}

std::uint64_t Session::mark() const {
    std::uint64_t number = 0;
    RUN(vi, mark, instance, stream, patience, &number);
    return number;
}

void Session::finish() const {
    const std::uint64_t number = mark();
    RUN(vi, wait, instance, stream, number, patience);
}

std::int32_t Session::stir(Handle stir_kernel, Handle buffer, std::uint32_t count, std::uint32_t value,
                           std::int32_t timeout) const {
    Arguments arguments = room_for(2);
    RUN(vi, put_buffer, out(arguments), size_of(arguments), 0, buffer, at_start);
    RUN(vi, put_u32, out(arguments), size_of(arguments), 1, value);
    return TRY(vi, launch, instance, stream, stir_kernel, 1U, 1U, 1U, count, 1U, 1U, 0U, in(arguments),
               size_of(arguments), timeout);
}

Gate::Gate(const Session& session, Handle module) {
    Vi& vi = session.vi;
    Handle buffer = 0;
    std::uint64_t address = 0;
    RUN(vi, allocate_pinned, session.handle, 0, 4U, &buffer, &address);
    flag_ = reinterpret_cast<std::uint32_t*>(address);
    std::atomic_ref(*flag_).store(0);
    Arguments arguments = room_for(1);
    RUN(vi, put_buffer, out(arguments), size_of(arguments), 0, buffer, at_start);
    const Handle gate = session.kernel(module, "gate");
    RUN(vi, launch, instance, session.stream, gate, 1U, 1U, 1U, 1U, 1U, 1U, 0U, in(arguments),
        size_of(arguments), patience);
}

}  // namespace stand_in
