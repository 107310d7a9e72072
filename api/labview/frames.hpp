#pragma once

#include "ring.hpp"

namespace sluice::labview {

Status close_frame(Handle handle);

}  // namespace sluice::labview
