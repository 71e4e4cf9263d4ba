// A save has two steps, so that a model can be refused without touching the disk.
#pragma once
#include <functional>

namespace tinyml::detail {

/// Writes a model that its format has accepted. It is called at most once, while the model is unchanged.
using PendingWrite = std::function<void()>;

}  // namespace tinyml::detail
