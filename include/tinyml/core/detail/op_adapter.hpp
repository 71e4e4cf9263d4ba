// Puts an op struct behind the Op interface, with defaults for the members that it leaves out.
#pragma once
#include <cstring>
#include <utility>

#include "tinyml/core/op.hpp"
#include "tinyml/platform/compiler.hpp"

namespace tinyml::detail {

[[nodiscard]] std::uint64_t fingerprint_of(const std::type_info& type, const void* bytes, std::size_t count);

/// Appends the rules that `splits` stand for, for an op with so many outputs.
void append_rules_of_splits(const BatchSplits& splits, std::size_t outputs, AxisRules& rules);

#ifdef TINYML_COMPILING_LIBRARY
constexpr bool compiling_library = true;
#else
constexpr bool compiling_library = false;
#endif

template <typename Definition, bool Builtin = compiling_library>
class OpAdapter final : public Op {
 public:
  explicit OpAdapter(Definition op) : op_(std::move(op)) {}

  [[nodiscard]] std::string_view name() const override {
    if constexpr (requires { op_.name(); }) {
      return op_.name();
    } else {
      return Definition::name;
    }
  }
  [[nodiscard]] OpTraits traits() const override {
    if constexpr (requires { op_.traits(); }) {
      return op_.traits();
    } else if constexpr (requires { Definition::traits; }) {
      return Definition::traits;
    } else {
      return {};
    }
  }
  [[nodiscard]] Config attributes() const override {
    if constexpr (requires { &Definition::attributes; }) return op_.attributes();
    return Config::object();
  }
  [[nodiscard]] SpecList infer(SpecSpan inputs) const override { return SpecList{op_.infer(inputs)}; }
  [[nodiscard]] std::optional<Cost> cost([[maybe_unused]] SpecSpan inputs,
                                         [[maybe_unused]] SpecSpan outputs) const override {
    if constexpr (requires { &Definition::cost; }) return op_.cost(inputs, outputs);
    return std::nullopt;
  }
  [[nodiscard]] Tensors vjp([[maybe_unused]] const Backward& backward) const override {
    if constexpr (requires { &Definition::vjp; }) return op_.vjp(backward);
    throw StateError("{} has no gradient; give the op a vjp, or put stop_gradient after it", name());
  }
  [[nodiscard]] Tensors decompose([[maybe_unused]] TensorSpan inputs) const override {
    if constexpr (requires { &Definition::decompose; }) return op_.decompose(inputs);
    return {};
  }
  void reference(const KernelCall& call) const override { op_.reference(call); }
  void run(const KernelCall& call) const override {
    if constexpr (requires { &Definition::run; }) {
      op_.run(call);
    } else {
      op_.reference(call);
    }
  }
  [[nodiscard]] bool has_kernel([[maybe_unused]] SpecSpan inputs) const override {
    if constexpr (requires { &Definition::has_kernel; }) {
      return op_.has_kernel(inputs);
    } else {
      return requires { &Definition::run; } && (inputs.empty() || inputs[0].dtype == DType::float32);
    }
  }
  [[nodiscard]] std::int64_t scratch_bytes([[maybe_unused]] SpecSpan inputs,
                                           [[maybe_unused]] Workers workers) const override {
    if constexpr (requires { &Definition::scratch_bytes; }) return op_.scratch_bytes(inputs, workers);
    return 0;
  }
  [[nodiscard]] bool can_overwrite([[maybe_unused]] std::size_t input) const override {
    if constexpr (requires { &Definition::can_overwrite; }) return op_.can_overwrite(input);
    return false;
  }
  [[nodiscard]] std::optional<Layout> view([[maybe_unused]] const TensorView& input) const override {
    if constexpr (requires { &Definition::view; }) return op_.view(input);
    return std::nullopt;
  }
  [[nodiscard]] AxisRules axis_rules([[maybe_unused]] SpecSpan inputs) const override {
    AxisRules rules;
    if constexpr (requires { &Definition::axis_rules; }) rules = op_.axis_rules(inputs);
    if constexpr (requires { &Definition::batch_splits; })
      append_rules_of_splits(op_.batch_splits(inputs), infer(inputs).size(), rules);
    return rules;
  }
  [[nodiscard]] bool same_as(const Op& other) const override {
    const auto* const theirs = other.as<Definition>();
    if (theirs == nullptr) return false;
    if constexpr (std::is_empty_v<Definition>) {
      return true;
    } else if constexpr (requires { &Definition::operator==; }) {
      return theirs == &op_ || op_ == *theirs;
    } else if constexpr (std::is_trivially_copyable_v<Definition>) {
      Definition left = op_;
      Definition right = *theirs;
      clear_padding(left);
      clear_padding(right);
      // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): bytes that differ only keep two calls apart.
      return theirs == &op_ || std::memcmp(&left, &right, sizeof left) == 0;
    } else {
      return theirs == &op_;
    }
  }
  [[nodiscard]] bool is_builtin() const override { return Builtin; }
  [[nodiscard]] bool is_self_contained() const override { return alignof(Definition) < alignof(void*); }
  [[nodiscard]] std::shared_ptr<const Op> clone() const override {
    return std::shared_ptr<const Op>(static_cast<const Op*>(new OpAdapter(op_)));
  }
  [[nodiscard]] std::uint64_t fingerprint() const override {
    if constexpr (std::is_trivially_copyable_v<Definition>) {
      Definition copy = op_;
      clear_padding(copy);
      return fingerprint_of(typeid(Definition), &copy, std::is_empty_v<Definition> ? 0 : sizeof copy);
    }
    return 0;
  }
  [[nodiscard]] std::size_t type_hash() const override {
    static const std::size_t hash = typeid(Definition).hash_code();
    return hash;
  }

 private:
  [[nodiscard]] const void* definition(const std::type_info& type) const override {
    return type == typeid(Definition) ? &op_ : nullptr;
  }

  Definition op_;
};

}  // namespace tinyml::detail
