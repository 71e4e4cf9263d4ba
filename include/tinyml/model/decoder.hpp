// Decoder: runs an imported language model token by token, and keeps its keys and values inside.
//
//     tinyml::Decoder decoder(tinyml::load_model("model.onnx"), {.capacity = 2048});
//     Tensor logits = decoder.next(prompt);   // [batch, tokens] -> [batch, tokens, vocabulary]
//     logits = decoder.next(token);           // Goes on from there.
#pragma once
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "tinyml/model/model.hpp"

namespace tinyml {

namespace detail {
class DecoderData;
}

/// An input that takes the keys or values so far, and the output that gives them with the new ones appended.
struct CachedInput {
  std::string input{};
  std::string output{};
};

struct DecoderOptions {
  std::int64_t capacity = 2048;  ///< The most positions that it can hold.
  std::int64_t batch = 1;
  /// By default, each output whose name has "present", with the input that has "past_key_values" or "past" there.
  std::vector<CachedInput> cache{};
};

/// A step writes only its own keys and values, and reads only those so far, so its time does not depend on the
/// capacity. It uses the model's present weights. One thread at a time may use a Decoder.
class Decoder {
 public:
  /// Throws ValueError unless each cached input has, after the batch's, exactly one open axis, which counts positions.
  explicit Decoder(const Model& model, const DecoderOptions& options = {});
  Decoder(Decoder&& other) noexcept;
  Decoder& operator=(Decoder&& other) noexcept;
  ~Decoder();

  /// Those of the model, without the cache's.
  [[nodiscard]] const std::vector<std::string>& input_names() const;
  [[nodiscard]] const std::vector<std::string>& output_names() const;

  /// Runs the model on a tensor for each of `input_names`. Throws IndexError if the cache would overflow, and
  /// ValueError if the model does more to it than append. After any error, the cache is as it was.
  [[nodiscard]] Tensors run(TensorSpan inputs);
  /// The first output for the next tokens, [batch, count]. It fills in the inputs "attention_mask" and "position_ids"
  /// for sequences without padding, and throws ValueError unless the model has exactly one further input.
  [[nodiscard]] Tensor next(const Tensor& tokens);

  /// The positions that it holds.
  [[nodiscard]] std::int64_t length() const;
  /// Forgets all but the first `length` positions. Throws IndexError if it holds fewer.
  void rewind(std::int64_t length = 0);

 private:
  /// Throws StateError if it was moved from.
  [[nodiscard]] detail::DecoderData& data() const;

  std::unique_ptr<detail::DecoderData> data_;
};

}  // namespace tinyml
