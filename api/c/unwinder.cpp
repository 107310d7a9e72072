// The library has its own copy of GCC's unwinder, which fills in a table when it first unwinds. An exception
// from a callback, or a thread's cancellation, starts in the host's copy, and would find that table empty
// here.
#include <unwind.h>

namespace {

[[gnu::constructor]] void prepare_unwinder() {
    _Unwind_Backtrace([](_Unwind_Context* /*frame*/, void* /*unused*/) { return _URC_END_OF_STACK; },
                      nullptr);
}

}  // namespace
