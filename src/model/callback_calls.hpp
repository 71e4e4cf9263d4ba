// Calls the hooks of callbacks, each under its own name in a profile.
#pragma once
#include <optional>
#include <typeinfo>

#include "platform/modules.hpp"
#include "recording/phase.hpp"
#include "tinyml/train/callback.hpp"

namespace tinyml::detail {

template <typename Hook, typename... Arguments>
void call_hook(Callback& callback, Hook hook, Arguments&&... arguments) {
  std::optional<NamingPhase> phase;
  if (modes().recording != nullptr)
    phase.emplace(fmt::format("{}/{}", phases::callbacks, short_type_name(typeid(callback))));
  (callback.*hook)(std::forward<Arguments>(arguments)...);
}

template <typename Hook, typename... Arguments>
void call_hooks(const CallbackList& callbacks, Hook hook, const Arguments&... arguments) {
  for (const CallbackHandle& callback : callbacks) call_hook(*callback, hook, arguments...);
}

}  // namespace tinyml::detail
