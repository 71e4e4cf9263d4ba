// Writes at positions that are tensors, and the same as updates of a variable in place.
#include <catch2/catch.hpp>

#include "support/check_op.hpp"
#include "tinyml/tinyml.hpp"

namespace tinyml::testing {
namespace {

const void* memory_of(const Variable& variable) { return variable.value().view().pointer; }

TEST_CASE("scatters and slices at tensors give what NumPy gives", "[ops][indexing]") {
  const Tensor x = tensor<float>({0, 1, 2, 3, 4, 5}, {2, 3});
  CHECK_THAT(scatter_update(x, tensor({2, 0, -1}), tensor({10.0f, 20.0f, 30.0f}), 1),
             AllClose({2, 3}, {20, 1, 30, 20, 4, 30}));
  CHECK_THAT(scatter_update(x, scalar(1), scalar(7)), AllClose({2, 3}, {0, 1, 2, 7, 7, 7}));
  CHECK_THAT(dynamic_slice(x, scalar(1), 2, 1), AllClose({2, 2}, {1, 2, 4, 5}));
  CHECK_THAT(dynamic_slice(x, tensor({-1}), 1), AllClose({1, 3}, {3, 4, 5}));
  CHECK_THAT(dynamic_update_slice(x, scalar(-2), tensor<float>({8, 9}, {1, 2}), -1),
             AllClose({2, 3}, {0, 8, 9, 3, 8, 9}));
  CHECK_ERROR(scatter_update(x, tensor({2}), scalar(0)), IndexError, "scatter_update", "got 2");
  CHECK_ERROR(scatter_update(x, tensor({0.5f}), scalar(0)), TypeError, "scatter_update", "integer");
  CHECK_ERROR(dynamic_slice(x, scalar(2), 2, 1), IndexError, "dynamic_slice", "2 entries from 2 on", "axis of 3");
  CHECK_ERROR(dynamic_slice(x, scalar(-1), 2, 1), IndexError, "from -1 on");
  CHECK_ERROR(dynamic_slice(x, scalar(0), 4, 1), ShapeError, "dynamic_slice", "4 and 3");
  CHECK_ERROR(dynamic_slice(x, tensor({0, 1}), 1), ShapeError, "one offset");
  CHECK_ERROR(dynamic_update_slice(x, scalar(0), ones({3})), ShapeError, "as many axes");
}

TEST_CASE("scatters and slices at tensors pass the op check", "[ops][indexing]") {
  const DType dtype = GENERATE(DType::float32, DType::float64, DType::int64);
  const Tensor data = uniform_data({3, 5, GENERATE(2, 19)}, 1, -9, 9, dtype);
  const CheckOptions twice{.second_order = true};
  for (const int axis : {0, 1, 2}) {
    const Tensor repeated = integer_data({2, 3}, 2, -data.dim(axis), data.dim(axis), DType::int32);
    const Tensor updates = uniform_data(take(data, repeated, axis).shape(), 3, -9, 9, dtype);
    check_op([=](const Tensor& x, const Tensor& i, const Tensor& u) { return scatter_update(x, i, u, axis); },
             {data, repeated, updates}, twice);
    check_op([=](const Tensor& x, const Tensor& at) { return dynamic_slice(x, at, 2, axis); }, {data, scalar(-2)},
             twice);
    check_op([=](const Tensor& x, const Tensor& at, const Tensor& u) { return dynamic_update_slice(x, at, u, axis); },
             {data, scalar(1), slice(data, axis, {0, 1}) * 2}, twice);
  }
}

TEST_CASE("entries of a variable are written in place, and put back if the call fails", "[ops][graph]") {
  const Variable table(reshape(arange(12, DType::float32), {6, 2}));
  const auto write = function([&](const Tensor& row, const Tensor& other) {
    const Tensor before = sum(flatten(table.value()));
    table.assign(scatter_update(table, row, scalar(-1)));
    const Tensor between = sum(table.value());
    table.assign(scatter_add(table, stack({row, row + 1, row}), scalar(10)));
    return stack({before, between, sum(take(table, other, 0))});
  });
  const void* const memory = memory_of(table);
  CHECK_THAT(write(scalar(1), scalar(2)), AllClose({3}, {66, 59, 29}));
  const std::vector<float> written{0, 1, 19, 19, 14, 15, 6, 7, 8, 9, 10, 11};
  CHECK(table.value().to_vector<float>() == written);
  CHECK(memory_of(table) == memory);

  const std::uint64_t version = table.version();
  for (const auto& [row, other] : {std::pair(6, 0), std::pair(5, 0), std::pair(3, 9)}) {
    CHECK_THROWS_AS(write(scalar(row), scalar(other)), IndexError);
    CHECK(table.value().to_vector<float>() == written);
  }
  CHECK(table.version() == version);

  const Tensor held = table.value();
  CHECK_THROWS_AS(write(scalar(3), scalar(9)), IndexError);
  static_cast<void>(write(scalar(3), scalar(0)));
  CHECK(held.to_vector<float>() == written);
  CHECK(table.value().at<float>({3, 0}) == 19);
}

TEST_CASE("a variable's old value outlasts a scatter if something still needs it", "[ops][graph]") {
  const Variable table(zeros({4}));
  const Variable earlier(zeros({4}));
  const int use = GENERATE(0, 1, 2, 3);
  const auto body = [&](const Tensor& at) {
    const Tensor old = table.value();
    const Tensor first = scatter_add(old, at, scalar(1));
    table.assign(scatter_update(first, at + 1, use == 3 ? take(old, 0, 0) : scalar(5.0f)));
    if (use == 0) earlier.assign(old);
    return use == 1 ? first : use == 2 ? old + table : table.value();
  };
  const auto results_of = [&](const auto& call) {
    table.assign(zeros({4}));
    Tensors results;
    for (const int at : {0, 2, 0}) results.insert(results.end(), {call(scalar(at)) + 0, table + 0, earlier + 0});
    earlier.assign(zeros({4}));
    return stack(results);
  };
  CHECK_THAT(results_of(function(body)), AllClose(results_of(body)));
}

}  // namespace
}  // namespace tinyml::testing
