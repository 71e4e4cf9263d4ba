// No locale of the host's changes what the library parses or writes.
#include <clocale>
#include <cstdlib>
#include <locale>

#include "io/file_kinds.hpp"
#include "support/json.hpp"
#include "support/matchers.hpp"
#include "support/temp_directory.hpp"

namespace tinyml::testing {
namespace {

struct GermanNumbers : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\1"; }
};

/// Compiles a locale of the C library with this decimal point, since a machine need have none installed.
bool make_c_locale(const TempDirectory& folder, std::string_view point) {
  std::string charmap = "<code_set_name> UTF-8\n<mb_cur_max> 6\n<mb_cur_min> 1\n<escape_char> /\nCHARMAP\n";
  for (int code = 0; code < 128; ++code) charmap += fmt::format("<U{0:04X}> /x{0:02x}\n", code);
  const std::string source =
      fmt::format("LC_NUMERIC\ndecimal_point \"{}\"\nthousands_sep \".\"\ngrouping 1\nEND LC_NUMERIC\n", point);
  // It complains of the categories that are left out, and writes the locale all the same.
  const std::string command = fmt::format("localedef -c -f '{}' -i '{}' '{}' >/dev/null 2>&1",
                                          folder.write("charmap", charmap + "<U066B> /xd9/xab\nEND CHARMAP\n"),
                                          folder.write("source", source), folder.file(point));
  return std::system(command.c_str()) != -1 && std::filesystem::exists(folder.path() / point / "LC_NUMERIC");
}

/// While it lives, the C++ library writes 1234.5 as 1.2.3.4,5, and the C library likewise with the given point.
class ForeignLocale {
 public:
  explicit ForeignLocale(const std::string& point) {
    std::locale::global(std::locale(std::locale::classic(), new GermanNumbers));
    if (!make_c_locale(folder_, point)) {
      WARN("localedef is missing, so only the C++ locale is changed");
      return;
    }
    setenv("LOCPATH", folder_.path().c_str(), 1);
    CHECK(std::setlocale(LC_NUMERIC, point.c_str()) != nullptr);
    unsetenv("LOCPATH");
    CHECK(std::string(std::localeconv()->decimal_point) != ".");
  }
  ForeignLocale(const ForeignLocale&) = delete;
  ForeignLocale& operator=(const ForeignLocale&) = delete;
  ~ForeignLocale() { std::locale::global(std::locale::classic()); }

 private:
  TempDirectory folder_;
};

/// All kinds of text that the library makes, and of numbers that it reads.
std::vector<std::string> texts_and_numbers(const Profiler& profiler) {
  const TempDirectory folder;
  reset_layer_names();
  std::vector<std::string> results;
  for (const FileKind& kind : file_kinds()) {
    const std::string path = folder.file(kind.name);
    kind.save(path, 1);
    // The others hold the time of day.
    if (!path.ends_with(".keras") && !path.ends_with(".h5")) results.push_back(read_file(path));
    for (const float value : kind.read(path)) results.push_back(fmt::format("{} {}", kind.name, value));
  }
  results.push_back(to_string(detail::parse_json("[1234.5, -2.5e-7, 12345]")));
  results.push_back(to_string(io::read_csv(folder.write("points.csv", "1234.5,2\n"))));
  results.push_back(to_string(io::read_csv(folder.write("commas.csv", "1234,5;2\n"))));

  const Model model = model_for_content(1, 1500);
  model.compile({.optimizer = "sgd", .loss = "mse"});
  model.fit(ones({2, 1500}), ones({2, 3}),
            {.verbose = 0, .callbacks = {callbacks::CSVLogger({.filename = folder.file("log.csv")})}});
  results.insert(results.end(), {model.summary(), read_file(folder.file("log.csv"))});

  for (const std::string_view kind : {"file", "json", "csv", "folded", "timeline"}) {
    ProfileOptions options{.step = 0};
    options.set("select", "micros,bytes,params,float_ops,statistics,throughput");
    options.set("output", fmt::format("{}:outfile={}", kind, folder.file(kind)));
    profiler.profile(View::scope, options);
    results.push_back(read_file(folder.file(kind == "timeline" ? "timeline_0" : kind)));
  }
  results.insert(results.end(), {profiler.html_report(), to_string(profiler.advise())});
  return results;
}

}  // namespace

TEST_CASE("files and texts are the same in any locale", "[locale]") {
  Profiler profiler;
  profiler.set_machine({.float_ops_per_second = 1.25e10, .bytes_per_second = 2.5e9, .threads = 1});
  const Model model = model_for_content(1, 1500);
  {
    const Profiler::Step step = profiler.record();
    static_cast<void>(model.predict_on_batch(ones({40, 1500})));
  }
  const std::vector<std::string> expected = texts_and_numbers(profiler);
  REQUIRE_THAT(expected, Catch::VectorContains<std::string>("[1234.5,-2.5e-07,12345]"));

  // A comma, and the Arabic decimal separator, which takes two bytes.
  const ForeignLocale locale(GENERATE("<U002C>", "<U066B>"));
  const std::vector<std::string> actual = texts_and_numbers(profiler);
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) CHECK(actual[i] == expected[i]);
}

}  // namespace tinyml::testing
