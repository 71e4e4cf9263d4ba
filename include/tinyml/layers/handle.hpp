// Handles: layers are shared, so a copy of a handle has the same weights. `make<MyLayer>({...})` gives one.
#pragma once
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "tinyml/core/scope.hpp"
#include "tinyml/layers/call_context.hpp"
#include "tinyml/layers/options.hpp"

namespace tinyml {

class Layer;
template <typename L>
class Handle;

/// A shared handle to a layer of any class. `->` reaches the layer, and `handle(x)` calls it.
class LayerHandle {
 public:
  /// An undefined handle: every use but `defined` throws StateError.
  LayerHandle() = default;
  explicit LayerHandle(std::shared_ptr<Layer> layer) : layer_(std::move(layer)) {}
  LayerHandle(const LayerHandle&) = default;
  LayerHandle(LayerHandle&&) noexcept = default;
  ~LayerHandle() = default;
  /// Only a named handle can be assigned: `model.get_layer(0) = other` would change nothing.
  LayerHandle& operator=(const LayerHandle&) & = default;
  LayerHandle& operator=(LayerHandle&&) & noexcept = default;

  [[nodiscard]] bool defined() const { return layer_ != nullptr; }
  [[nodiscard]] Layer* operator->() const { return &**this; }
  [[nodiscard]] Layer& operator*() const;

  /// Calls the layer on one tensor or a list, building it first if need be. On symbolic tensors, it adds the call to
  /// a functional model. Throws ValueError if the layer has several outputs.
  Tensor operator()(TensorSpan inputs, const CallOptions& options = {}, SourceLocation location = {}) const;
  /// The same, for any number of outputs.
  Tensors call_all(TensorSpan inputs, const CallOptions& options = {}, SourceLocation location = {}) const;

  /// A layer with the same options, name and values, which shares nothing with this one.
  [[nodiscard]] LayerHandle clone() const;

  /// Whether the layer is an `H`, which is a handle type such as `layers::Dense` or `Handle<MyLayer>`.
  template <typename H>
  [[nodiscard]] bool is() const {
    return H::holds(**this);
  }
  /// The same layer under its own handle type. Throws TypeError unless `is<H>()`.
  template <typename H>
  [[nodiscard]] H as() const {
    if (!is<H>()) throw_other_class();
    return H(layer_);
  }

  friend bool operator==(const LayerHandle& a, const LayerHandle& b) { return a.layer_ == b.layer_; }

 private:
  [[noreturn]] void throw_other_class() const;

  std::shared_ptr<Layer> layer_;
};

namespace detail {

/// The options of a layer class that has none.
struct NoOptions {};

/// The best match for `{}` in overload resolution, so that `Flatten({})` does not call the copy constructor.
enum class DefaultOptions : std::uint8_t {};

template <typename L>
struct OptionsOfLayer {
  using Type = NoOptions;
};
template <typename L>
  requires requires { typename L::Options; }
struct OptionsOfLayer<L> {
  using Type = typename L::Options;
};
template <typename L>
using OptionsOf = typename OptionsOfLayer<L>::Type;

/// How a layer was made, which is what its config and its clones come from.
class Recipe {
 public:
  Recipe() = default;
  Recipe(const Recipe&) = delete;
  Recipe& operator=(const Recipe&) = delete;
  virtual ~Recipe() = default;

  /// Returns false if the options have no `describe`.
  virtual bool describe(OptionVisitor& visitor) const = 0;
  [[nodiscard]] virtual LayerHandle remake(SourceLocation location) const = 0;
};

/// Takes ownership of both.
[[nodiscard]] std::shared_ptr<Layer> adopt_layer(Layer* layer, const Recipe* recipe, SourceLocation location);

template <typename L>
class RecipeOf final : public Recipe {
 public:
  explicit RecipeOf(OptionsOf<L> options) : options_(std::move(options)) {}

  [[nodiscard]] static std::shared_ptr<Layer> make(const OptionsOf<L>& options, SourceLocation location) {
    std::unique_ptr<const Recipe> recipe(new RecipeOf(options));
    Layer* layer = nullptr;
    if constexpr (std::is_same_v<OptionsOf<L>, NoOptions>) {
      layer = new L();
    } else {
      layer = new L(options);
    }
    return adopt_layer(layer, recipe.release(), location);
  }

  bool describe(OptionVisitor& visitor) const override {
    OptionsOf<L> options = options_;
    describe_options(options, visitor);
    return Described<OptionsOf<L>>;
  }
  LayerHandle remake(SourceLocation location) const override {
    OptionsOf<L> options = options_;
    OptionVisitor::clone_layers([&](OptionVisitor& visitor) { describe_options(options, visitor); });
    return LayerHandle(make(options, location));
  }

 private:
  OptionsOf<L> options_;
};

}  // namespace detail

/// The handle of a layer of class `L`. Constructing one from options makes a new layer: `layers::Dense` is
/// `Handle<layers::DenseLayer>`. It converts to LayerHandle, and that of a model class is a Model. It is never
/// undefined, so a member that gets its layer later, as in `build`, should be a LayerHandle.
template <typename L>
class Handle : public L::HandleBase {
 public:
  using Class = L;
  using Options = detail::OptionsOf<L>;

  explicit Handle(const Options& options, SourceLocation location = {})
      : L::HandleBase(detail::RecipeOf<L>::make(options, location)) {}
  /// A new layer with the default options.
  Handle(detail::DefaultOptions /*none*/ = {}, SourceLocation location = {}) : Handle(Options{}, location) {}
  Handle(const Handle&) = default;
  Handle(Handle&&) noexcept = default;
  ~Handle() = default;
  Handle& operator=(const Handle&) & = default;
  Handle& operator=(Handle&&) & noexcept = default;

  /// Whether the layer is of class `L`: what `is<Handle<L>>()` asks.
  [[nodiscard]] static bool holds(const Layer& layer) { return dynamic_cast<const L*>(&layer) != nullptr; }

  [[nodiscard]] L* operator->() const { return &**this; }
  [[nodiscard]] L& operator*() const { return static_cast<L&>(LayerHandle::operator*()); }

  [[nodiscard]] Handle clone() const { return LayerHandle::clone().template as<Handle>(); }

 private:
  friend class LayerHandle;

  explicit Handle(std::shared_ptr<Layer> layer) : L::HandleBase(std::move(layer)) {}
};

/// Makes a layer of a class that is constructed from its `Options` struct, or from nothing if it has none.
template <typename L>
[[nodiscard]] Handle<L> make(const detail::OptionsOf<L>& options = {}, SourceLocation location = {}) {
  return Handle<L>(options, location);
}

/// A layer as an option of another, as for a wrapper.
template <>
struct OptionCodec<LayerHandle> {
  static Config write(const LayerHandle& layer);
  static LayerHandle read(const Config& config);
  static LayerHandle clone(const LayerHandle& layer) { return layer.defined() ? layer.clone() : layer; }
};

}  // namespace tinyml
