#pragma once

namespace solver {

/// They stay on the device, so that an iteration waits for nothing.
enum Scalar { old_norm, new_norm, curvature, step, minus_step, scalar_count };

}  // namespace solver
