// The data readers, and the callbacks that write logs. NumPy wrote the files in tests/fixtures/arrays.
#include "tinyml/io/data_files.hpp"

#include <cmath>

#include "profiler/records/gzip.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/core/creation.hpp"
#include "tinyml/io/logging.hpp"
#include "tinyml/ops/shape.hpp"

namespace tinyml::testing {
namespace {

using std::string_literals::operator""s;

std::string array_fixture(std::string_view name) {
  return TINYML_SOURCE_DIR "/tests/fixtures/arrays/" + std::string(name);
}

std::string npy_bytes(const std::string& dictionary, const std::string& data = "") {
  return "\x93NUMPY\1\0"s + static_cast<char>(dictionary.size()) + '\0' + dictionary + data;
}

std::string npy_bytes_of(std::string_view descr, std::string_view shape, const std::string& data = "",
                         bool fortran = false) {
  return npy_bytes(
      fmt::format("{{'descr': {}, 'fortran_order': {}, 'shape': {}}}", descr, fortran ? "True" : "False", shape), data);
}

Tensor streamed_whole(const Dataset& rows) { return rows.batch(std::int64_t{1} << 40).begin()->input(); }

/// Checks that the file gives `expected`, both whole and as a stream.
void check_data_file(const std::string& path, const Tensor& expected, const io::CsvOptions& options = {}) {
  CHECK_THAT(io::read_data(path, options), AllClose(expected, 0));
  CHECK_THAT(streamed_whole(io::stream_data(path, options)), AllClose(expected, 0));
}

/// Two rows of three bytes, 1 to 6.
std::string idx_bytes() { return "\0\0\x08\2\0\0\0\2\0\0\0\3\1\2\3\4\5\6"s; }

void log_two_epochs(const CallbackHandle& callback, const CallbackState* resumed = nullptr) {
  RunContext context{.optimizer = "sgd", .validates = true};
  context.optimizer->set_learning_rate(0.125);
  const CallbackList list({&callback, 1}, context);
  callback->on_train_begin();
  if (resumed != nullptr) callback->restore_state(*resumed);
  Logs logs;
  logs.set("loss", 0.5);
  logs.set("a,\"b\"", 2);
  callback->on_train_batch_end(0, logs);
  callback->on_epoch_end(0, logs);
  logs.set("val_loss", 0.25);
  callback->on_epoch_end(300, logs);
}

}  // namespace

TEST_CASE("NumPy's files are read in every version, byte order and axis order", "[io]") {
  const auto counting = [](DType dtype) { return reshape(arange(24, dtype), {4, 3, 2}); };
  check_data_file(array_fixture("float32.npy"), counting(DType::float32));
  check_data_file(array_fixture("fortran_big_endian.npy"), counting(DType::float64));
  check_data_file(array_fixture("version_3.npy"), counting(DType::int32));
  check_data_file(array_fixture("one.npz"), counting(DType::float32));
  check_data_file(array_fixture("float16.npy"), tensor({1.0f, -2.5f, 65504.0f, 0x1p-24f, HUGE_VALF, std::nanf("")}));
}

TEST_CASE("every integer type of a .npz file keeps its extremes", "[io]") {
  const std::string path = array_fixture("integers.npz");
  const std::map<std::string, Tensor> arrays = io::read_npz(path);
  CHECK_THAT(arrays.at("i1"), AllClose(tensor({-128, 1, 127})));
  CHECK_THAT(arrays.at("i2"), AllClose(tensor({-32768, 1, 32767})));
  CHECK_THAT(arrays.at("i2_big"), AllClose(tensor({-32768, 1, 32767})));
  CHECK_THAT(arrays.at("i4_big"), AllClose(tensor({INT32_MIN, 1, INT32_MAX})));
  CHECK(arrays.at("i8").to_vector<std::int64_t>() == std::vector<std::int64_t>{INT64_MIN, 1, INT64_MAX});
  CHECK_THAT(arrays.at("u1"), AllClose(tensor<std::uint8_t>({0, 1, 255})));
  CHECK_THAT(arrays.at("u2_big"), AllClose(tensor({0, 1, 65535})));
  CHECK_THAT(arrays.at("u4"), AllClose(tensor<std::int64_t>({0, 1, UINT32_MAX})));
  CHECK_THAT(arrays.at("u8"), AllClose(tensor<std::int64_t>({7})));
  CHECK_THAT(io::read_npz(path, "b1"), AllClose(tensor({true, false})));
  CHECK_ERROR(io::read_npz(path, "x"), FileError, "no array 'x'", "'i1'");
  CHECK_ERROR(io::read_data(path), FileError, "expected one array");
}

TEST_CASE("write_npy writes NumPy's bytes, and any tensor reads back", "[io]") {
  const TempDirectory folder;
  const std::string path = folder.file("x.npy");
  io::write_npy(path, reshape(arange(24, DType::float32), {4, 3, 2}));
  CHECK(read_file(path) == read_file(array_fixture("float32.npy")));
  for (const Tensor& x : {scalar(2.5), tensor({true, false}), zeros({0, 3}, DType::uint8),
                          transpose(reshape(arange(6, DType::int64), {2, 3}))}) {
    io::write_npy(path, x);
    CHECK_THAT(io::read_npy(path), AllClose(x, 0));
  }
}

TEST_CASE("a stream crosses its blocks, and holds a small part of its file", "[io]") {
  const TempDirectory folder;
  const std::string path = folder.file("long.npy");
  const Tensor x = reshape(arange(std::int64_t{700} * 4000), {700, 4000});
  const bool fortran = GENERATE(false, true);
  const Tensor expected = fortran ? transpose(reshape(x, {4000, 700})) : x;
  (void)folder.write("long.npy",
                     npy_bytes_of("'=i4'", "(700, 4000)",
                                  {x.view().data<char>(), static_cast<std::size_t>(x.spec().bytes())}, fortran));

  reset_peak_memory();
  const std::int64_t before = memory_stats().live_bytes;
  std::int64_t row = 0;
  std::int64_t wrong = 0;
  for (const Example& example : io::stream_npy(path)) {
    for (const std::int64_t column : {0, 1234, 3999})
      wrong += example.input().at<int>({column}) != expected.at<int>({row, column});
    ++row;
  }
  CHECK(row == 700);
  CHECK(wrong == 0);
  if (!fortran) CHECK(memory_stats().peak_bytes - before < x.spec().bytes() / 10);
}

TEST_CASE("IDX files are read plain and gzipped", "[io]") {
  const TempDirectory folder;
  const Tensor expected = tensor<std::uint8_t>({1, 2, 3, 4, 5, 6}, {2, 3});
  check_data_file(folder.write("plain", idx_bytes()), expected);
  check_data_file(array_fixture("bytes.idx.gz"), expected);
  check_data_file(folder.write("floats", "\0\0\x0D\1\0\0\0\1\xC0\x20\0\0"s), tensor({-2.5f}));
  CHECK_ERROR(io::read_idx(folder.write("long", idx_bytes() + 'x')), FileError, "1 more bytes");
}

TEST_CASE("an array file that is cut anywhere, or damaged, is an error that names it", "[io]") {
  const TempDirectory folder;
  for (const std::string& whole : {idx_bytes(), read_file(array_fixture("bytes.idx.gz"))}) {
    for (std::size_t size = 0; size < whole.size(); ++size) {
      CAPTURE(size);
      const std::string path = folder.write("cut", whole.substr(0, size));
      CHECK_ERROR(io::read_idx(path), FileError, path, "truncated");
      CHECK_THROWS_AS(streamed_whole(io::stream_idx(path)), FileError);
    }
  }
  for (const char* name : {"float32.npy", "one.npz"}) {
    const std::string whole = read_file(array_fixture(name));
    for (std::size_t size = 1; size < whole.size(); size += 13) {
      CHECK_ERROR(io::read_data(folder.write(name, whole.substr(0, size))), FileError, name, "truncated");
    }
  }
  std::string zipped = read_file(array_fixture("one.npz"));
  zipped[230] ^= 1;
  CHECK_ERROR(io::read_npz(folder.write("flipped.npz", zipped)), FileError, "CRC");
  std::string gzipped = read_file(array_fixture("bytes.idx.gz"));
  gzipped[gzipped.size() - 6] ^= 1;
  CHECK_ERROR(io::read_idx(folder.write("flipped.gz", gzipped)), FileError, "corrupt");
}

TEST_CASE("a header's claims are checked before anything is allocated", "[io]") {
  const TempDirectory folder;
  const auto read = [&](const std::string& bytes) { return io::read_data(folder.write("bad", bytes)); };
  CHECK_ERROR(read(npy_bytes_of("'<f4'", "(1000000000000,)")), FileError, "truncated", "4000000000000 bytes");
  CHECK_ERROR(read(npy_bytes_of("'<f4'", "(4294967296, 4294967296, 0)")), FileError, "too large");
  CHECK_ERROR(read(npy_bytes_of("'<f4'", "(-1,)")), FileError, "malformed");
  CHECK_ERROR(read(npy_bytes_of("'<f4'", "(1,1,1,1,1,1,1,1,1)")), FileError, "axes");
  CHECK_ERROR(read(npy_bytes_of("'|O'", "(1,)")), FileError, "'|O'");
  CHECK_ERROR(read(npy_bytes_of("[('a', '<f4')]", "(1,)")), FileError, "named fields");
  CHECK_ERROR(read(npy_bytes_of("'<u8'", "(1,)", std::string(8, '\xFF'))), FileError, "does not fit");
  CHECK_ERROR(read(npy_bytes("{'descr': '<f4'}")), FileError, "lacks");
  CHECK_ERROR(read("\x93NUMPY\2\0\xFF\xFF\xFF\xFF"s), FileError, "claims");
  CHECK_ERROR(read("\0\0\x08\2\xFF\xFF\xFF\xFF\0\xFF\xFF\xFF"s), FileError, "truncated");
  CHECK_ERROR(read("\x89PNG\0"s), FileError, "not a .npy");
  CHECK_ERROR(io::read_data(folder.file("absent")), FileError, "absent", "cannot open");
  CHECK_ERROR(io::read_data(folder.path()), FileError, "not a regular file");
}

TEST_CASE("CSV is read as spreadsheets and programs write it", "[io]") {
  const TempDirectory folder;
  const std::string text = GENERATE(
      "1.5,-2\n300,0"s, "\xEF\xBB\xBF"s + "1.5,-2\r\n300,0\r\n", "a,b\r1.5,-2\r300,0\r"s, "a;b\n1.5;-2\n3e2;FALSE\n"s,
      "\"a,\"\"1\"\"\"\tb\n\"1.5\"\t-2\n+300\t0\n"s, "\n a , b ,\n\n 1.5 , -2 ,\n,,\n300,0,\n\n"s,
      "a;b\r\n1,500;-2\r\n300,0;0\r\n"s, "Sales by month\n\na;b;\n1,5;-2\n300;0\n"s,
      "Sales,\n,\na,b\n\"1,5\",-2\n300,0\n"s, "Sales\n1.5,-2\n300,0\n"s, "# made by savetxt\n1.5  -2\n300 0 \n"s,
      "a,b\t\n1.5,-2\t\n300,0\t\n"s, "1.5,-2\t\n300,0\n"s, "P(a|b),c [m;s]\n1.5,-2\n300,0\n"s,
      "2024 report\na,b\n1.5,-2\n300,0\n"s, "sep=;\nSales\na;b\n1,5;-2\n300;0\n"s, "2024-01,2024-02\n1.5,-2\n300,0\n"s,
      "sep=|\n1.5|\xE2\x88\x92"s + "2\n300|0\n", "\xFF\xFE"s + "1\0.\0005\0\t\0-\0002\0\n\0003\0000\0000\0\t\0000\0"s);
  CAPTURE(text);
  check_data_file(folder.write("table.csv", text), tensor({1.5f, -2.0f, 300.0f, 0.0f}, {2, 2}));
}

TEST_CASE("CSV in UTF-16 is decoded wherever its pieces end", "[io]") {
  const TempDirectory folder;
  const bool big_endian = GENERATE(false, true);
  const auto file = [&](const std::u16string& text) {
    std::string bytes;
    for (const char16_t unit : u"\uFEFF" + text) {
      const std::string pair{static_cast<char>(unit), static_cast<char>(unit >> 8U)};
      bytes += big_endian ? std::string{pair[1], pair[0]} : pair;
    }
    return folder.write("wide.csv", bytes);
  };
  // The reader takes 32,768 units at a time, so the first of these sizes splits the surrogate pair.
  const std::size_t before = GENERATE(32767U, 32766U);
  const std::string path = file(std::u16string(before, u'a') + u"\U0001F600\tgr\u00F6\u00DFe\r\n1\t2\r\n");
  CHECK(io::read_csv_header(path) == std::vector<std::string>{std::string(before, 'a') + "\U0001F600", "größe"});
  CHECK_THAT(io::read_csv(path, {.columns = {"größe"}}), AllClose({1, 1}, {2}));
  CHECK_ERROR(io::read_csv(file(u"a" + std::u16string(1, 0xDC00) + u"\n1\n")), FileError, "wide.csv",
              "not valid UTF-16");
  CHECK_ERROR(io::read_csv(file(u"1\n" + std::u16string(1, 0xD800))), FileError, "truncated", "UTF-16");
}

TEST_CASE("CSV with a Latin-1 header is read, and a name that is not found there says why", "[io]") {
  const TempDirectory folder;
  const std::string path = folder.write("old.csv",
                                        "preis;gr\xF6\xDF"
                                        "e\r\n1;2\r\n");
  CHECK_THAT(io::read_csv(path), AllClose({1, 2}, {1, 2}));
  CHECK_THAT(io::read_csv(path, {.columns = {"preis"}}), AllClose({1, 1}, {1}));
  CHECK_ERROR(io::read_csv(path, {.columns = {"größe"}}), FileError, "größe", "not UTF-8");
}

TEST_CASE("CSV columns are chosen by name or position, and the others may hold text", "[io]") {
  const TempDirectory folder;
  const std::string path =
      folder.write("houses.csv", "Sales\n\"the \"\"id\"\"\";area;note;price\nx;1,5;\"a;\nb\";10\ny;NA;;20\n");
  io::CsvOptions options{
      .columns = {-1, "area"}, .decimal = ',', .skip_rows = 1, .missing_value = -1, .dtype = DType::float64};
  check_data_file(path, tensor({10.0, 1.5, 20.0, -1.0}, {2, 2}), options);
  CHECK(io::read_csv_header(path, options) == std::vector<std::string>{"the \"id\"", "area", "note", "price"});

  const Example first = *io::stream_csv(folder.write("plain.csv", "1,9007199254740993,3\n"),
                                        {.target_columns = {1}, .dtype = DType::int64})
                             .begin();
  CHECK_THAT(first.input(), AllClose({2}, {1, 3}));
  CHECK(first.target().item<std::int64_t>() == 9007199254740993);
}

TEST_CASE("bad CSV is an error that names the line and the column", "[io]") {
  const TempDirectory folder;
  const auto read = [&](std::string_view text, const io::CsvOptions& options = {}) {
    return io::read_csv(folder.write("bad.csv", text), options);
  };
  CHECK_ERROR(read("a,b\n1,2\n3,4x\n"), FileError, "bad.csv", "line 3, column 2 ('b')", "'4x'");
  CHECK_ERROR(read("1,x\n3,4\n"), FileError, "line 1, column 2");
  CHECK_ERROR(read("1,2\n,4\n"), FileError, "line 2, column 1", "missing_value");
  CHECK_ERROR(read("1,500;2,500\n"), FileError, "line 1", "decimal");
  CHECK_ERROR(read("1,5;2\n2.5;3\n"), FileError, "line 2", "decimal");
  CHECK_ERROR(read("x\n1,5\n"), FileError, "line 2", "expected 1 fields", "set decimal");
  CHECK_ERROR(read("x\n1\n\"\"\n3\n"), FileError, "line 3", "missing_value");
  CHECK_ERROR(read("x\n1 234\n2 345\n"), FileError, "line 2", "'1 234'");
  for (const char* text :
       {"1.234,5;2.345,5\n2,5;3\n", "\"1,234.5\",\"2,345.5\"\n2,3\n", "10%,20%\n1,2\n", "#DIV/0!\n2\n", "1e999\n2\n"})
    CHECK_ERROR(read(text), FileError, "line 1, column 1");
  CHECK_ERROR(read("a,b\nc,d\n1,2\n"), FileError, "line 2", "'c'");
  CHECK_ERROR(read("1,2\n3\n"), FileError, "line 2", "expected 2 fields");
  CHECK_ERROR(read("1,2\n3,4,5\n"), FileError, "line 2", "got 3");
  CHECK_ERROR(read("1,2\n3,\"4\n5,6\n"), FileError, "line 2", "quote");
  CHECK_ERROR(read("1e39\n"), FileError, "float32");
  CHECK_ERROR(read("256\n", {.dtype = DType::uint8}), FileError, "uint8");
  CHECK_ERROR(read("a,b\n", {.columns = {"c"}}), FileError, "'c'", "[a, b]");
  CHECK_ERROR(read("1,2\n", {.columns = {2}}), FileError, "no column 2");
  CHECK_ERROR(read("\n\n"), FileError, "no rows");
}

TEST_CASE("CSVLogger writes a row for each epoch, and appends when asked to or resumed", "[io]") {
  const TempDirectory folder;
  const std::string path = folder.write("log.csv", "old\n");
  const std::string header = "epoch,\"a,\"\"b\"\"\",loss,\"val_a,\"\"b\"\"\",val_loss\n";
  const std::string rows = "0,2,0.5,NA,NA\n300,2,0.5,NA,0.25\n";
  callbacks::CSVLogger logger({.filename = path});
  log_two_epochs(logger);
  CHECK(read_file(path) == header + rows);
  log_two_epochs(callbacks::CSVLogger({.filename = path, .append = true}));
  const CallbackState state = logger.save_state();
  log_two_epochs(logger, &state);
  CHECK(read_file(path) == header + rows + rows + rows);
  CHECK_ERROR(log_two_epochs(callbacks::CSVLogger({.filename = folder.file("no/log.csv")})), FileError, "no/log.csv");
}

TEST_CASE("CSVLogger keeps a name that looks like a formula as text, and finds it again", "[io]") {
  const TempDirectory folder;
  const auto log = [&](bool append) {
    const CallbackHandle logger = callbacks::CSVLogger({.filename = folder.file("log.csv"), .append = append});
    RunContext context;
    const CallbackList list({&logger, 1}, context);
    Logs logs;
    for (const char* name : {"+a", "-b", "=c", "@d", "e;=f"}) logs.set(name, -1);
    logger->on_train_begin();
    logger->on_epoch_end(0, logs);
    return read_file(folder.file("log.csv"));
  };
  const std::string row = "0,-1,-1,-1,-1,-1\n";
  const std::string header = "epoch,'+a,'-b,'=c,'@d,\"e;=f\"\n";
  CHECK(log(false) == header + row);
  CHECK(log(true) == header + row + row);
  folder.write("log.csv", "epoch,=c\n0,7");
  CHECK(log(true) == "epoch,=c\n0,7\n0,-1\n");
}

TEST_CASE("a shuffled stream has each row once, from all over its file, in an order that only the seed sets", "[io]") {
  const TempDirectory folder;
  const std::int64_t rows = GENERATE(1, 2, 17, 1200);
  constexpr std::int64_t width = 1000;  // The longest is more than is held in memory.
  const Tensor x = reshape(arange(rows * width), {rows, width});
  io::write_npy(folder.file("plain.npy"), x);
  const Tensor by_column = transpose(x).contiguous();
  folder.write("fortran.npy",
               npy_bytes_of("'=i4'", fmt::format("({}, {})", rows, width),
                            {by_column.view().data<char>(), static_cast<std::size_t>(x.spec().bytes())}, true));
  std::string text = "first\n";
  for (std::int64_t row = 0; row < rows; ++row) text += fmt::format("{}\n", row * width);
  folder.write("table.csv", text);
  folder.write("table.csv.gz", detail::gzip_compress(text));

  const auto order_of = [&](const std::string& name, std::int64_t seed, std::int64_t pass) {
    std::vector<std::int64_t> order;
    for (const Example& example : io::stream_shuffled(folder.file(name), seed, {.dtype = DType::int32}).pass(pass)) {
      const std::int64_t last = example.input().dim(0) - 1;
      order.push_back(example.input().at<int>({0}) / width);
      if (example.input().at<int>({last}) != order.back() * width + last)
        FAIL("row " << order.back() << " of " << name);
    }
    return order;
  };
  const std::vector<std::int64_t> order = order_of("plain.npy", 5, 0);
  CHECK(std::ranges::is_permutation(order, arange(rows).to_vector<std::int64_t>()));
  for (const char* name : {"fortran.npy", "table.csv", "table.csv.gz"}) CHECK(order_of(name, 5, 0) == order);
  if (rows < 1000) return;
  CHECK(order_of("table.csv", 5, 1) != order);
  CHECK(order_of("table.csv", 6, 0) != order);
  // Each quarter of the file has 75 of the first 300 rows on average, with a deviation of 6.5.
  for (std::int64_t quarter = 0; quarter < 4; ++quarter) {
    const auto count =
        std::count_if(order.begin(), order.begin() + 300, [&](std::int64_t row) { return row / 300 == quarter; });
    CHECK(std::abs(count - 75) < 26);
  }
}

TEST_CASE("every format is shuffled, and is checked as when it is read in order", "[io]") {
  const TempDirectory folder;
  const auto sorted = [](const Dataset& rows) {
    std::vector<float> values = streamed_whole(rows).to_vector<float>();
    std::ranges::sort(values);
    return values;
  };
  for (const std::string& path :
       {folder.write("plain", idx_bytes()), array_fixture("bytes.idx.gz"), array_fixture("one.npz")})
    CHECK(sorted(io::stream_shuffled(path, 1)) == io::read_data(path).to_vector<float>());
  CHECK_ERROR(io::stream_shuffled(folder.write("long", idx_bytes() + 'x'), 1), FileError, "1 more bytes");
  CHECK_ERROR(io::stream_shuffled(folder.write("cut", idx_bytes().substr(0, 15)), 1), FileError, "truncated");
}

TEST_CASE("TensorBoard writes framed events for the training and the validation", "[io]") {
  const TempDirectory folder;
  log_two_epochs(callbacks::TensorBoard({.log_dir = folder.path(), .update_freq = 1}));
  const auto events = [&](const char* run) {
    return read_file(std::filesystem::directory_iterator(folder.path() / run)->path());
  };
  const std::string validation = events("validation");
  // The length 24 and its checksum, with which TensorFlow's own event files start.
  CHECK(validation.starts_with("\x18\0\0\0\0\0\0\0\xA3\x7F\x4B\x22"s));
  // Step 300, and a summary with one tag and the float 0.25.
  CHECK_THAT(validation, Catch::Contains("\x10\xAC\x02\x2A\x13\x0A\x11\x0A\x0A"s + "epoch_loss\x15\0\0\x80\x3E"s));
  CHECK_THAT(events("train"), Catch::Contains("epoch_learning_rate\x15\0\0\0\x3E"s) && Catch::Contains("batch_loss"));
}

}  // namespace tinyml::testing
