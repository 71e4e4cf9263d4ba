// An initializer, a regularizer or a constraint that a file names and the program lacks. None changes a prediction, so
// a model may hold one, and write it again, for as long as nothing calls it.
#pragma once

namespace tinyml {
class Layer;
}

namespace tinyml::detail {

/// While it lives, reading such a one on this thread is no error. Calling it is then a StateError that names it.
class KeepLackingWeightFunctions {
 public:
  KeepLackingWeightFunctions();
  KeepLackingWeightFunctions(const KeepLackingWeightFunctions&) = delete;
  KeepLackingWeightFunctions& operator=(const KeepLackingWeightFunctions&) = delete;
  ~KeepLackingWeightFunctions();

 private:
  bool outer_;
};

/// Throws that error for a constraint of a trainable weight, which would otherwise come only after the weight's update.
void require_known_constraints(const Layer& model);

}  // namespace tinyml::detail
