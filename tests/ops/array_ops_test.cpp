// Diagonals, grids, running products, medians and searches. Known values are NumPy's.
#include <algorithm>
#include <cmath>
#include <map>

#include "support/op_models.hpp"

namespace tinyml::testing {

TEST_CASE("diag builds a matrix from a vector, and reads one from a matrix", "[arrays]") {
  CHECK_THAT(diag(tensor({1, 2}), 1), AllClose(tensor({{0, 1, 0}, {0, 0, 2}, {0, 0, 0}})));
  CHECK_THAT(diag(tensor({true}), -1), AllClose(tensor({{false, false}, {true, false}})));
  CHECK_THAT(diag(zeros({0}), 1), AllClose(zeros({1, 1})));
  const Tensor x = reshape(arange(12), {3, 4});
  CHECK_THAT(diag(x), AllClose(tensor({0, 5, 10})));
  CHECK_THAT(diag(x, 2), AllClose(tensor({2, 7})));
  CHECK_THAT(diag(transpose(x), -3), AllClose(tensor({3})));
  CHECK(diag(x, 9).shape() == Shape{0});
  CHECK_THAT(diagonal(reshape(x, {2, 3, 2}), {.axis1 = 2, .axis2 = 0}), AllClose(tensor({{0, 7}, {2, 9}, {4, 11}})));
  check_op([](const Tensor& v, const Tensor& m) { return Tensors{diag(v, -1), diag(m, 1)}; },
           {uniform_data({3}), uniform_data({3, 5})});
  CHECK_ERROR(diag(zeros({1, 1, 1})), ShapeError, "diag", "[1, 1, 1]");
  CHECK_ERROR(diag(Input({.shape = {3}})), ShapeError, "open");
}

TEST_CASE("outer and meshgrid pair all elements", "[arrays]") {
  CHECK_THAT(outer(tensor({{1}, {2}}), tensor({3.0F, 4.0F})), AllClose(tensor<float>({{3, 4}, {6, 8}})));
  const Tensors xy = meshgrid({tensor({1, 2, 3}), tensor({4.0F, 5.0F})});
  CHECK_THAT(xy[0], AllClose(tensor({{1, 2, 3}, {1, 2, 3}})));
  CHECK_THAT(xy[1], AllClose(tensor<float>({{4, 4, 4}, {5, 5, 5}})));
  CHECK(meshgrid({arange(2), arange(3), arange(4)})[2].shape() == Shape{3, 2, 4});
  CHECK_THAT(meshgrid({arange(2), arange(1)}, {GridIndexing::ij})[0], AllClose(tensor({{0}, {1}})));
  check_op([](const Tensor& a, const Tensor& b) { return outer(a, b) * meshgrid({b, a})[0]; },
           {uniform_data({3}), uniform_data({5}, 2)});
}

TEST_CASE("cumprod multiplies along an axis, and its gradients are right at zeros", "[arrays]") {
  const Tensor x = tensor({{1, 2, 3}, {4, -5, 6}});
  CHECK_THAT(cumprod(x), AllClose(tensor({1, 2, 6, 24, -120, -720})));
  CHECK_THAT(cumprod(x, 0), AllClose(tensor({{1, 2, 3}, {4, -10, 18}})));
  CHECK_THAT(cumprod(tensor<std::uint8_t>({200, 2})), AllClose(tensor({200, 400})));
  CHECK_THAT(cumprod(tensor({65536, 65536})), AllClose(tensor({65536, 0})));
  CHECK(cumprod(zeros({2, 0}), 1).shape() == Shape{2, 0});
  const auto total = [](const Tensor& v) { return sum(cumprod(v)); };
  CHECK_THAT(grad(total)(tensor<float>({2, 0, 3, 0, 5})), AllClose({5}, {1, 8, 0, 0, 0}));
  const Tensor data = uniform_data({3, 5, 4}, 1, -2, 2);
  for (const int axis : {0, 1, 2}) {
    check_op([&](const Tensor& v) { return cumprod(v, axis); }, {where(abs(data) < 0.5, 0, data)},
             {.second_order = true});
  }
  check_in_runner([](const Tensor& v) { return cumprod(v, 1); }, {data});
}

TEST_CASE("median is the middle of the sorted elements", "[arrays]") {
  const Tensor x = tensor({{7, 1, 4}, {2, 9, 3}});
  CHECK_THAT(median(x), AllClose(scalar(3.5F)));
  CHECK_THAT(median(x, 0, {.keepdims = true}), AllClose({1, 3}, {4.5, 5, 3.5}));
  CHECK_THAT(median(scalar(2.0)), AllClose(scalar(2.0)));
  CHECK_THAT(median(tensor<float>({{1, NAN, 2}, {INFINITY, INFINITY, 0}}), 1), AllClose({2}, {NAN, INFINITY}));
  CHECK_THAT(median(tensor({3e38F, 3e38F})), AllClose(scalar(3e38F)));
  CHECK_THAT(median(zeros({2, 0}), 1), AllClose({2}, {NAN, NAN}));
  CHECK_THAT(grad([](const Tensor& v) { return median(v); })(tensor<float>({1, 2, 2, 5, 7, 9})),
             AllClose({6}, {0, 0.25, 0.25, 0.5, 0, 0}));
  CHECK_ERROR(median(x, 2), ShapeError, "median");
  check_op([](const Tensor& v) { return Tensors{median(v, {2, 0}), median(v, 1, {.keepdims = true})}; },
           {distinct_data({2, 5, 3})}, {.second_order = true});
  check_in_runner([](const Tensor& v) { return median(v, 1); }, {uniform_data({4, 9, 2})});
}

TEST_CASE("the selection of a median agrees with a sort, whatever the order and the ties", "[arrays]") {
  const std::int64_t size = GENERATE(1, 2, 5, 6, 33, 1000, 1001);
  const Tensor ramp = arange(size);
  const Tensor rows = stack({ramp, -ramp, ramp * 0, abs(ramp - size / 2), integer_data({size}, 1, 0, 3),
                             integer_data({size}, 2, -5000, 5000)});
  const Tensor sorted = sort(rows);
  CHECK_THAT(median(rows, 1), AllClose((take(sorted, (size - 1) / 2, 1) + take(sorted, size / 2, 1)) / 2, 0));
}

TEST_CASE("searchsorted finds either side of equal entries, with NaN last", "[arrays]") {
  const Tensor sorted = tensor<float>({1, 2, 2, 5, NAN});
  const Tensor values = tensor<float>({{0, 2}, {INFINITY, NAN}});
  CHECK_THAT(searchsorted(sorted, values), AllClose(tensor({{0, 1}, {4, 4}})));
  CHECK_THAT(searchsorted(sorted, values, {.right = true}), AllClose(tensor({{0, 3}, {4, 5}})));
  CHECK_THAT(searchsorted(tensor({1, 2, 3}), 2.5), AllClose(scalar(2)));
  CHECK_THAT(searchsorted(tensor({1700000000, 1700000010, 1700000020}), 1700000015.5), AllClose(scalar(2)));
  CHECK_THAT(searchsorted(tensor<float>({16777216}), tensor({16777217})), AllClose(tensor({1})));
  CHECK_THAT(searchsorted(zeros({0}), ones({2})), AllClose(tensor({0, 0})));
  CHECK_THAT(searchsorted(tensor({{1, 3}, {5, 7}}), tensor({{4}, {4}})), AllClose(tensor({{2}, {0}})));
  CHECK_ERROR(searchsorted(zeros({2, 3}), zeros({3, 1})), ShapeError, "searchsorted", "[2, 3]", "[3, 1]");
  for (const std::int64_t size : {1, 2, 7, 64}) {
    const auto both = [](const Tensor& a, const Tensor& v) {
      return Tensors{searchsorted(a, v), searchsorted(a[0], v, {.right = true})};
    };
    check_op(both, {sort(integer_data({3, size}, 1, 0, 20)), integer_data({3, 301}, 2, -2, 23)});
  }
}

TEST_CASE("nonzero lists the indices of what is not zero", "[arrays]") {
  const Tensor x = tensor<float>({{0, NAN, -0.0F}, {3, 0, -1}});
  CHECK_THAT(stack(nonzero(x)), AllClose(tensor({{0, 1, 1}, {1, 0, 2}})));
  CHECK_THAT(argwhere(transpose(x)), AllClose(tensor({{0, 1}, {1, 0}, {2, 1}})));
  CHECK_THAT(flatnonzero(arange(200) % 70 == 69), AllClose(tensor({69, 139})));
  CHECK(nonzero(zeros({2, 0}))[1].shape() == Shape{0});
  CHECK(argwhere(scalar(1)).shape() == Shape{1, 0});
  CHECK_ERROR(function([](const Tensor& v) { return nonzero(v); })(x), TraceError, "nonzero",
              "depends on the elements");
}

TEST_CASE("unique agrees with a map in every dtype", "[arrays]") {
  const DType dtype =
      GENERATE(DType::boolean, DType::uint8, DType::int32, DType::int64, DType::float32, DType::float64);
  const Tensor draws = take(normal_data({700}, 1, DType::float64), integer_data({3000}, 2, 0, 700), 0);
  const Tensor x =
      cast(GENERATE(false, true) ? draws * 100
                                 : concatenate({draws * 100, draws * 1e12, tensor({0.0, -0.0, -1e300, 1e300})}),
           dtype);
  std::map<double, std::pair<int, int>> seen;
  const std::vector<double> values = x.to_vector<double>();
  for (int i = 0; const double value : values) ++seen.try_emplace(value, i++, 0).first->second.second;
  std::vector<int> firsts;
  std::vector<int> counts;
  for (const auto& [value, found] : seen) {
    firsts.push_back(found.first);
    counts.push_back(found.second);
  }
  const Unique found = unique(x);
  CHECK_THAT(found.indices, AllClose(tensor(firsts)));
  CHECK_THAT(found.counts, AllClose(tensor(counts)));
  CHECK_THAT(found.values[found.inverse], AllClose(x, 0));
}

TEST_CASE("transforms along several axes give NumPy's numbers, and their inverses undo them", "[fft]") {
  const Tensor x = tensor<float>({{1, 2, 4}, {0, -1, 3}});
  const double root = std::sqrt(3.0);
  CHECK_THAT(rfft2(x), AllClose({2, 2, 2}, {9, 0, -3, 3 * root, 5, 0, -1, -root}));
  CHECK_THAT(slice(fft2(to_complex(x)), 1, {0, 2}), AllClose(rfft2(x)));
  CHECK_THAT(rfftn(x, {.axes = 0, .norm = FftNorm::forward}),
             AllClose({2, 3, 2}, {0.5, 0, 0.5, 0, 3.5, 0, 0.5, 0, 1.5, 0, 0.5, 0}));
  const Tensor real = uniform_data({3, 5, 4});
  const Tensor z = to_complex(real, uniform_data({4}, 2));
  for (const FftNorm scale : {FftNorm::backward, FftNorm::ortho, FftNorm::forward}) {
    CHECK_THAT(ifftn(fftn(z, {.norm = scale}), {.norm = scale}), AllClose(z));
    const FftOptions options{.lengths = {4, 3}, .axes = {-1, 0}, .norm = scale};
    CHECK_THAT(irfftn(rfftn(real, options), options), AllClose(real));
  }
  CHECK_THAT(norm(fft2(z, {.norm = FftNorm::ortho})), AllClose(norm(z)));
  check_op([](const Tensor& v) { return irfft2(square(rfft2(v, {.lengths = {6, 3}}))); }, {real},
           {.second_order = true});
  CHECK_THAT(to_complex(tensor({1, 2}), 3), AllClose(tensor<float>({{1, 3}, {2, 3}})));
  check_op([](const Tensor& a, const Tensor& b) { return to_complex(a, b); }, {real, uniform_data({5, 1})});
  CHECK_THAT(fftfreq(5, 0.1), AllClose({5}, {0, 2, 4, -4, -2}));
  CHECK_THAT(rfftfreq(4), AllClose({3}, {0, 0.25, 0.5}));
  CHECK_THAT(fftshift(fftfreq(4), 0), AllClose({4}, {-0.5, -0.25, 0, 0.25}));
  CHECK_THAT(ifftshift(fftshift(z, {0, 1}), {0, 1}), AllClose(z));
  CHECK_ERROR(fft2(zeros({3, 2})), ShapeError, "fft2");
  CHECK_ERROR(fftn(z, {.lengths = {2}, .axes = {0, 1}}), ShapeError, "fftn", "a length for each");
}

}  // namespace tinyml::testing
