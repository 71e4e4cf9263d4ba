// Data-parallel training beyond the `strategy` option of `compile`: steps of one's own, and profiles of all ranks.
#pragma once
#include "tinyml/distribute/communicator.hpp"
#include "tinyml/distribute/profiles.hpp"
#include "tinyml/distribute/step.hpp"
#include "tinyml/train/strategy.hpp"
