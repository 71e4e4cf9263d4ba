// CSV files that can be read in two ways: they give the rows that they hold, or an error that names the option.
#include <catch2/catch.hpp>

#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io/csv.hpp"

namespace tinyml::csv_layout_test {

using Values = std::vector<float>;

Values read(std::string_view text, const io::CsvOptions& options = {}) {
  const testing::TempDirectory folder;
  return io::read_csv(folder.write("table.csv", text), options).to_vector<float>();
}

TEST_CASE("first rows that have a label and no values are not taken for titles", "[csv]") {
  const std::string top = GENERATE("2020-01-01,,\n2020-01-02,,\n", "a,NA,NA\nb,null,\n", "a,,\n\nb,NA,NA\n");
  CAPTURE(top);
  const std::string text = top + "c,3,4\n";
  const Values rows{-1, -1, -1, -1, 3, 4};
  CHECK_ERROR(read(text, {.columns = {1, 2}, .missing_value = -1}), FileError, "line 1", "header", "skip_rows");
  CHECK_ERROR(read(text, {.columns = {-1}}), FileError, "line 1");
  CHECK(read(text, {.columns = {1, 2}, .header = false, .missing_value = -1}) == rows);
  CHECK(read("day,x,y\n" + text, {.columns = {1, 2}, .missing_value = -1}) == rows);
  CHECK(read("Sales\nday,x,y\n" + text, {.columns = {"x", "y"}, .missing_value = -1}) == rows);
}

TEST_CASE("a first row of bad or missing values is no header", "[csv]") {
  for (const std::string row : {"?,?", "None,-", "$5,$6", "<0.1,(5)", "1\u00A0234,7-"})
    CHECK_ERROR(read(row + "\n1,2\n"), FileError, "line 1");
  CHECK_ERROR(read("a,5%\nb,3\n", {.columns = {1}}), FileError, "line 1");
  CHECK(read(",\n1,2\n", {.missing_value = -1}) == Values{-1, -1, 1, 2});
  CHECK(read("\"\"\n1\n", {.missing_value = -1}) == Values{-1, 1});
  CHECK(read(",\na,b\n1,2\n", {.missing_value = -1}) == Values{1, 2});
}

TEST_CASE("a header of numbers is no row", "[csv]") {
  for (const char* text : {"0,1,2\n0.5,0.25,3.5\n", "0,1\n5,7\n", "0\n0.5\n0.25\n", "0;1;2\n3;4;5\n", ",0\n0,0.5\n",
                           "2019,2020\n1.5,7\n", "1,2,3\n0.5,0.5,0.5\n1.5,1.5,1.5\n"}) {
    CAPTURE(text);
    CHECK_ERROR(read(text), FileError, "line 1", "set header");
  }
  CHECK_ERROR(read(",0,1\n0,5,6\n", {.columns = {1, 2}}), FileError, "set header");
  CHECK_ERROR(read("country,2019,2020\nPeru,5,6\n", {.columns = {1, 2}}), FileError, "set header");
  CHECK_ERROR(read("id,440,560\n1,5,6\n", {.columns = {1, 2}}), FileError, "set header");
  CHECK(read("0,1,2\n0.5,0.25,3.5\n", {.header = true}) == Values{0.5, 0.25, 3.5});
  CHECK(read("0,1\n5,7\n", {.header = false}) == Values{0, 1, 5, 7});
  CHECK(read("0,1\n5,7\n", {.columns = {"1"}}) == Values{7});

  CHECK(read("0\n1\n2\n") == Values{0, 1, 2});
  CHECK(read("0,1\n1,0\n") == Values{0, 1, 1, 0});
  CHECK(read("0.0,1.0\n5,7\n") == Values{0, 1, 5, 7});
  CHECK(read("1,2,3\n4,5,6\n") == Values{1, 2, 3, 4, 5, 6});
}

TEST_CASE("asking for a header costs no row", "[csv]") {
  CHECK(read("a b\n1 2\n3 4\n", {.header = true}) == Values{1, 2, 3, 4});
  CHECK(read("a b\n1 2\n3 4\n", {.columns = {"b"}}) == Values{2, 4});
  CHECK_ERROR(read("# a,b\n1,2\n3,4\n", {.header = true}), FileError, "line 1 or line 2", "skip_rows");
  CHECK_ERROR(read("a,,\n1,2,3\n4,5,6\n", {.header = true}), FileError, "line 1 or line 2");
  CHECK(read("Sales\n0,1\n3,4\n", {.header = true, .skip_rows = 1}) == Values{3, 4});
  CHECK(read("Sales, by month\n\na,b\n3,4\n") == Values{3, 4});
}

TEST_CASE("a point between thousands is not taken for a decimal mark", "[csv]") {
  const std::string text = "a;b\n1.500;2,5\n12.000;3,25\n";
  CHECK_ERROR(read(text, {.columns = {"a"}}), FileError, "line 2", "'1.500'", "thousands");
  CHECK_ERROR(read(text), FileError, "line 2", "'1.500'", "thousands");
  CHECK_ERROR(read("a;b\n1.500;2\n"), FileError, "line 2", "thousands", "decimal");
  std::string late = "a\tb\n";
  for (int row = 0; row < 1500; ++row) late += "1.500\t2\n";
  CHECK_ERROR(read(late + "1\t2,5\n", {.columns = {"a"}}), FileError, "line 2", "thousands");

  CHECK(read(text, {.thousands = '.'}) == Values{1500, 2.5, 12000, 3.25});
  CHECK(read("a;b\n1.500;2\n", {.decimal = '.'}) == Values{1.5, 2});
  CHECK(read("a;b\n1.500;0.250\n") == Values{1.5, 0.25});
  CHECK(read("1.500,2.250\n") == Values{1.5, 2.25});
  CHECK(read("\"1,234.5\",\"-1,000,000\"\n", {.thousands = ','}) == Values{1234.5, -1e6});
  CHECK(read("a;b\n1\xC2\xA0"
             "234,5;0,5\n",
             {.thousands = ' '}) == Values{1234.5, 0.5});
  CHECK_ERROR(read("a;b\n1.50;2\n", {.thousands = '.'}), FileError, "'1.50'");
  CHECK_ERROR(read("1\n", {.decimal = ',', .thousands = ','}), ValueError, "thousands");
  CHECK_ERROR(read("9007199254740993.0\n", {.dtype = DType::int64}), FileError, "exact");
}

TEST_CASE("an empty line among the values of one column may be a missing value", "[csv]") {
  const std::string text = "x\n1\n\n3\n";
  CHECK_ERROR(read(text, {.missing_value = -1}), FileError, "line 3", "skip_blank_rows");
  CHECK(read(text, {.missing_value = -1, .skip_blank_rows = false}) == Values{1, -1, 3});
  CHECK(read(text, {.missing_value = -1, .skip_blank_rows = true}) == Values{1, 3});
  CHECK(read("x\n1\n\n \n", {.missing_value = -1}) == Values{1});
  CHECK_ERROR(read("a,1\n,\nb,2\n", {.columns = {1}, .missing_value = -1}), FileError, "line 2", "skip_blank_rows");
  CHECK(read("a,1\n,\n,\n", {.columns = {1}, .missing_value = -1}) == Values{1});
  CHECK(read("1,2\n,\n", {.missing_value = -1, .skip_blank_rows = true}) == Values{1, 2});
  CHECK_ERROR(read("1,2\n,\n", {.skip_blank_rows = false}), FileError, "line 2", "missing_value");
}

TEST_CASE("stray quotes swallow no rows and join no digits", "[csv]") {
  CHECK_ERROR(read("x,note\n1,\"a\n2,b\n3,\"c\"\n", {.columns = {"x"}}), FileError, "line 2", "line 4", "quote");
  CHECK_ERROR(read("x\n\"1\"2\n"), FileError, "line 2");
  CHECK(read("x,note\n1,\"a\" b\n2,5\" disk\n", {.columns = {"x"}}) == Values{1, 2});
}

TEST_CASE("a hundred thousand columns are chosen by name", "[csv]") {
  constexpr int count = 100'000;
  std::string names;
  std::string row;
  io::CsvOptions options;
  Values expected;
  for (int column = 0; column < count; ++column) {
    names += fmt::format("c{},", column);
    row += fmt::format("{},", column);
    options.columns.emplace_back(fmt::format("c{}", count - 1 - column));
    expected.push_back(static_cast<float>(count - 1 - column));
  }
  CHECK((read(names + '\n' + row, options) == expected));
}

}  // namespace tinyml::csv_layout_test
