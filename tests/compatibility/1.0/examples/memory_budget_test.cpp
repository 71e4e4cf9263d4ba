// A user's Catch2 test that guards a model's memory. The second case shows it catching a change that looks harmless: a
// shift after the upsampling, which makes a second copy and so doubles the layer's memory.
#define CATCH_CONFIG_MAIN
#include <catch2/catch.hpp>
#include <tinyml/testing.hpp>
#include <tinyml/tinyml.hpp>

namespace tl = tinyml;
using namespace tl::testing;

namespace {

/// Repeats each element of the last axis four times, and may shift the result.
class Upsample final : public tl::Layer {
 public:
  struct Options {
    bool centred = false;
  };
  explicit Upsample(Options options) : Layer("upsample", "upsample"), options_(options) {}

 private:
  tl::Tensor call(const tl::Tensor& x, const tl::CallContext& /*context*/) const override {
    const tl::Tensor wide = tl::repeat(x, 4, 1);
    return options_.centred ? tl::roll(wide, -2, 1) : wide;
  }

  Options options_;
};

tl::ProfileTree profile_of_decoder(const Upsample::Options& options) {
  const tl::Sequential model(tl::Input({.shape = {16}}), tl::layers::Dense({.units = 64, .name = "project"}),
                             tl::make<Upsample>(options));
  const tl::Tensor x = tl::ones({32, 16});
  return profile_of([&] { return model.predict(x); });
}

constexpr std::int64_t upsampled_bytes = std::int64_t{32} * 256 * 4;

}  // namespace

TEST_CASE("the decoder keeps to its budget") {
  const tl::ProfileTree tree = profile_of_decoder({});
  CHECK_THAT(tree, RanOnce("project") && StaysWithin("project", {.float_ops = 32 * 64 * (2 * 16 + 1)}));
  CHECK_THAT(tree, StaysWithin("upsample", {.bytes = upsampled_bytes}));
  CHECK_THAT(tree, AllocatesNothing());
}

// The tag tells Catch2 that this case must fail. Without it, the message that it prints is what the user would get.
TEST_CASE("the same check catches the second copy", "[!shouldfail]") {
  CHECK_THAT(profile_of_decoder({.centred = true}), StaysWithin("upsample", {.bytes = upsampled_bytes}));
}
