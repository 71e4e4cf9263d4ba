// A model of any depth, and a small stack to use it on.
#pragma once
#include <pthread.h>

#include <exception>
#include <stdexcept>

#include "support/sanitizers.hpp"
#include "tinyml/core/function_ref.hpp"
#include "tinyml/layers/activation_layers.hpp"
#include "tinyml/layers/dense.hpp"
#include "tinyml/layers/merging.hpp"
#include "tinyml/model/sequential.hpp"

namespace tinyml::testing {

/// [batch, 4] -> [batch, 4]. Every `dense_every`th layer has weights, and the others are activations. A functional
/// model also has an Add over each ten layers.
inline Model deep_model(int layer_count, int dense_every, bool sequential) {
  const Tensor input = Input({.shape = {4}});
  const Sequential stack;
  if (sequential) stack.add(input);
  Tensor x = input;
  Tensor skipped = input;
  for (int i = 0; i < layer_count; ++i) {
    if (!sequential && i % 10 == 9) {
      x = skipped = layers::Add()({x, skipped});
      continue;
    }
    const LayerHandle layer = i % dense_every == 0 ? LayerHandle(layers::Dense({.units = 4}))
                                                   : LayerHandle(layers::Activation({.activation = Activation::tanh}));
    sequential ? stack.add(layer) : static_cast<void>(x = layer(x));
  }
  return sequential ? Model(stack) : Model(input, x);
}

/// Runs `work` on a thread with a stack of 512 KB, and passes on what it throws.
inline void on_small_stack(FunctionRef<void()> work) {
  struct Call {
    FunctionRef<void()> work;
    std::exception_ptr error{};
  } call{work};
  const auto start = [](void* argument) -> void* {
    Call& started = *static_cast<Call*>(argument);
    try {
      started.work();
    } catch (...) {
      started.error = std::current_exception();
    }
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_t thread{};
  // ThreadSanitizer keeps most of a megabyte of its own on each stack.
#ifdef TINYML_UNDER_THREAD_SANITIZER
  constexpr std::size_t kilobytes = 512 + 1024;
#else
  constexpr std::size_t kilobytes = 512;
#endif
  const bool started = pthread_attr_setstacksize(&attributes, kilobytes << 10U) == 0 &&
                       pthread_create(&thread, &attributes, start, &call) == 0;
  pthread_attr_destroy(&attributes);
  if (!started) throw std::runtime_error("cannot start a thread with a small stack");
  pthread_join(thread, nullptr);
  if (call.error) std::rethrow_exception(call.error);
}

}  // namespace tinyml::testing
