// Takes tensors out of a function's arguments and results, and puts them back.
#pragma once
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>

#include "tinyml/core/tensor.hpp"

namespace tinyml::detail {

template <typename T>
concept TupleLike = requires { std::tuple_size<T>::value; };

/// How a value of type `T` is traced: anything that converts to a Tensor is traced as one.
template <typename T>
using Traced = std::conditional_t<std::is_convertible_v<const T&, Tensor>, Tensor, T>;

/// Appends the tensors of `value` to `flat`, and the length of each vector in it to `lengths`.
template <typename T, typename Flat, typename Lengths>
void flatten_into(const T& value, Flat& flat, Lengths& lengths) {
  if constexpr (std::is_convertible_v<const T&, Tensor>) {
    flat.push_back(value);
  } else if constexpr (TupleLike<T>) {
    std::apply([&](const auto&... members) { (flatten_into(members, flat, lengths), ...); }, value);
  } else {
    static_assert(std::is_same_v<T, Tensors>,
                  "a compiled function takes and returns Tensor, Tensors, or pairs, tuples and arrays of them");
    lengths.push_back(value.size());
    flat.insert(flat.end(), value.begin(), value.end());
  }
}

/// The inverse of `flatten_into`.
class Unflattener {
 public:
  Unflattener(TensorSpan flat, std::span<const std::size_t> lengths) : flat_(flat), lengths_(lengths) {}

  template <typename T>
  [[nodiscard]] T next() {
    if constexpr (std::is_same_v<T, Tensor>) {
      return flat_[tensor_++];
    } else if constexpr (TupleLike<T>) {
      // A braced list is evaluated from left to right.
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return T{next<std::remove_cv_t<std::tuple_element_t<I, T>>>()...};
      }(std::make_index_sequence<std::tuple_size_v<T>>{});
    } else {
      const std::span<const Tensor> part = flat_.subspan(tensor_, lengths_[length_++]);
      tensor_ += part.size();
      return T(part.begin(), part.end());
    }
  }

 private:
  TensorSpan flat_;
  std::span<const std::size_t> lengths_;
  std::size_t tensor_ = 0;
  std::size_t length_ = 0;
};

}  // namespace tinyml::detail
