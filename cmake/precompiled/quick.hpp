// Precompiled for TINYML_QUICK_BUILD. It holds the library's own headers too, so a change to any of them rebuilds all.
#pragma once
#include "standard.hpp"
#include "tinyml/tinyml.hpp"
#include "tinyml/xtensor.hpp"
