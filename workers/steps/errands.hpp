// The worker's side of a stream's Errands.
#pragma once

#include "workers/equipment.hpp"

namespace sluice {

/// For a stream whose next command has arrived: leaves that to an errand, if one is likely to come.
bool open_for_errands(Equipment& equipment, Timeline& timeline);

/// For a stream that is open: enters what errands have done, and closes it if it needs the worker. False if
/// nothing moved.
bool tend_errands(Equipment& equipment, Timeline& timeline);

}  // namespace sluice
