// Each option of a query in each view, on the profile that `sample_profiler` tabulates.
#include <random>
#include <regex>

#include "profiler/profiles.hpp"

namespace tinyml::profiler_test {
namespace {

std::string shown(View view, const ProfileOptions& options) {
  return outline_of(sample_profiler().profile(view, options).root);
}

std::int64_t total_float_ops(View view, const ProfileOptions& options) {
  return sample_profiler().profile(view, options).root.total.float_ops;
}

bool name_matches(const std::string& regex, const std::string& name) {
  return !ProfileNode(ProfileEntry{.name = name}).find_all(regex).empty();
}

TEST_CASE("by default everything is shown, by name", "[profiler]") {
  CHECK(shown(View::scope, {}) == "a(a/mul a/w) b(b/c(b/c/add) b/mul) out");
  CHECK(shown(View::op, {}) == "Add(Mul(Sum(Variable)))");
  CHECK(shown(View::code, {}) == "main.cpp:1:main(a.cpp:10:a a.cpp:11:a) main.cpp:2:main(b.cpp:20:b) main.cpp:3:main");
  for (const View view : {View::scope, View::graph, View::op, View::code}) {
    const ProfileTree tree = sample_profiler().profile(view);
    CHECK(tree.root.self == ProfileValues{});
    CHECK(Numbers{tree.root.total.float_ops, tree.root.total.definition_count} == Numbers{191, 5});
  }
  CHECK(sample_profiler().profile(View::op).at("Mul").total.float_ops == 91);
}

TEST_CASE("account_type_regexes decides what counts", "[profiler]") {
  const ProfileOptions products{.account_type_regexes = {"Mul"}, .select = {ProfileColumn::float_ops}};
  CHECK(table_of(sample_profiler().profile(View::scope, products)) ==
        "node name | # float_ops\n_ProfRoot (--/90 flops)\n  a (--/70 flops)\n    a/mul (70/70 flops)\n"
        "  b (--/20 flops)\n    b/mul (20/20 flops)\n");
  CHECK(shown(View::graph, {.account_type_regexes = {"Sum", "_trainable.*"}}) == "out(a/w)");
  CHECK(shown(View::op, {.account_type_regexes = {"gpu:0"}}) == "Add");
  CHECK(shown(View::code, {.account_type_regexes = {"Add"}}) == "main.cpp:2:main(b.cpp:20:b)");
  CHECK(shown(View::scope, {.account_type_regexes = {"Mu"}}).empty());
  CHECK(shown(View::scope, {.account_type_regexes = {}}).empty());
}

TEST_CASE("start_name_regexes makes the topmost matches the root's children", "[profiler]") {
  CHECK(shown(View::scope, {.start_name_regexes = {"b/.*"}}) == "b/c(b/c/add) b/mul");
  CHECK(shown(View::graph, {.start_name_regexes = {"a/.*"}}) == "a/mul(a/w)");
  CHECK(shown(View::op, {.start_name_regexes = {"Mul"}}) == "Mul(Sum(Variable))");
  CHECK(shown(View::code, {.start_name_regexes = {"b\\.cpp.*"}}) == "b.cpp:20:b");
  CHECK(total_float_ops(View::scope, {.start_name_regexes = {"out"}}) == 191);
}

TEST_CASE("trim_name_regexes cuts below a match, or at it", "[profiler]") {
  CHECK(shown(View::scope, {.trim_name_regexes = {"a", "b/c"}}) == "a b(b/c b/mul) out");
  CHECK(shown(View::graph, {.trim_name_regexes = {"b/mul"}}) == "out(b/c/add b/mul)");
  CHECK(shown(View::op, {.trim_name_regexes = {"Sum"}}) == "Add(Mul)");
  CHECK(shown(View::code, {.trim_name_regexes = {".*:[12]:main"}}) == "main.cpp:3:main");
}

TEST_CASE("max_depth counts the root and hidden levels", "[profiler]") {
  CHECK(shown(View::scope, {.max_depth = 1}).empty());
  CHECK(shown(View::scope, {.max_depth = 2}) == "a b out");
  CHECK(shown(View::scope, {.start_name_regexes = {"b/c"}, .max_depth = 3}) == "b/c(b/c/add)");
  CHECK(shown(View::scope, {.max_depth = 3, .hide_name_regexes = {"a.*", "b"}}) == "b/c b/mul out");
  CHECK(shown(View::op, {.start_name_regexes = {"Mul"}, .max_depth = 2}) == "Mul(Sum)");
}

TEST_CASE("bounds on time and memory test totals, and an op group's own values", "[profiler]") {
  // Only the scope b, and the group Mul or Add, reach each bound; one more hides b too.
  const auto [option, bound, groups] = GENERATE(table<const char*, int, const char*>({{"min_bytes", 900, ""},
                                                                                      {"min_peak_bytes", 450, ""},
                                                                                      {"min_residual_bytes", 225, ""},
                                                                                      {"min_output_bytes", 112, ""},
                                                                                      {"min_micros", 34, "Mul"}}));
  CAPTURE(option);
  ProfileOptions options;
  options.set(option, std::to_string(bound));
  CHECK(shown(View::scope, options) == "b");
  CHECK(shown(View::code, options) == "main.cpp:2:main");
  CHECK(shown(View::op, options) == groups);
  options.set(option, std::to_string(bound + 1));
  CHECK(shown(View::scope, options).empty());
  CHECK(shown(View::scope, {.min_accelerator_micros = 4}) == "b(b/c(b/c/add))");
  CHECK(shown(View::scope, {.min_cpu_micros = 31}) == "a");
  CHECK(shown(View::op, {.min_bytes = 500}) == "Add(Mul)");
}

TEST_CASE("min_params and min_float_ops test own values, but totals in the code view", "[profiler]") {
  CHECK(shown(View::scope, {.min_params = 10}) == "a/w");
  CHECK(shown(View::scope, {.min_float_ops = 70}) == "a/mul b/c/add");
  CHECK(shown(View::graph, {.min_float_ops = 70}) == "a/mul b/c/add");
  CHECK(shown(View::op, {.min_float_ops = 91}) == "Add");
  CHECK(shown(View::code, {.min_params = 10}) == "main.cpp:1:main(a.cpp:10:a)");
  CHECK(shown(View::code, {.min_float_ops = 101}) == "main.cpp:2:main");
}

TEST_CASE("min_occurrence tests runs, or an op group's members", "[profiler]") {
  CHECK(shown(View::scope, {.min_occurrence = 2}) == "b/c/add");
  CHECK(shown(View::graph, {.min_occurrence = 2}) == "b/c/add");
  CHECK(shown(View::op, {.min_occurrence = 2}) == "Mul");
  CHECK(shown(View::code, {.min_occurrence = 99}) == shown(View::code, {}));
}

TEST_CASE("what is below a hidden node moves up", "[profiler]") {
  CHECK(shown(View::scope, {.show_name_regexes = {"b", ".*add", ".*mul"}, .hide_name_regexes = {"b/mul"}}) ==
        "a/mul b(b/c/add)");
  CHECK(shown(View::graph, {.hide_name_regexes = {".*mul"}}) == "out(a/w b/c/add)");
  CHECK(shown(View::op, {.hide_name_regexes = {"Mul"}}) == "Add(Sum(Variable))");
  CHECK(shown(View::code, {.hide_name_regexes = {"main.*"}}) == "a.cpp:10:a a.cpp:11:a b.cpp:20:b");
  CHECK(shown(View::scope, {.show_name_regexes = {}}).empty());
}

TEST_CASE("account_displayed_op_only recomputes the totals, except in the code view", "[profiler]") {
  ProfileOptions options{.hide_name_regexes = {".*add", "Mul", "b.cpp.*"}};
  CHECK(sample_profiler().profile(View::scope, options).at("b").total.float_ops == 120);
  CHECK(sample_profiler().profile(View::op, options).at("Add").total.float_ops == 191);
  options.account_displayed_op_only = true;
  CHECK(sample_profiler().profile(View::scope, options).at("b").total.float_ops == 20);
  CHECK(total_float_ops(View::graph, options) == 91);
  CHECK(total_float_ops(View::op, options) == 101);
  CHECK(total_float_ops(View::code, options) == 191);
}

TEST_CASE("order_by sorts siblings, and ties go by name", "[profiler]") {
  using enum ProfileColumn;
  for (const ProfileColumn key :
       {bytes, peak_bytes, residual_bytes, output_bytes, micros, accelerator_micros, float_ops}) {
    CHECK(shown(View::scope, {.max_depth = 2, .order_by = key}) == "b a out");
  }
  for (const ProfileColumn key : {node_name, cpu_micros, params, occurrence}) {
    CHECK(shown(View::scope, {.max_depth = 2, .order_by = key}) == "a b out");
  }
  CHECK(shown(View::scope, {.start_name_regexes = {"a/.*"}, .order_by = params}) == "a/w a/mul");
  CHECK(shown(View::op, {.order_by = cpu_micros}) == "Mul(Add(Sum(Variable)))");
  CHECK(shown(View::op, {.order_by = occurrence}) == "Mul(Add(Sum(Variable)))");
  CHECK(shown(View::op, {.order_by = params}) == "Variable(Add(Mul(Sum)))");
}

TEST_CASE("select changes the text and not the tree", "[profiler]") {
  ProfileOptions options;
  options.set(
      "select",
      "input_shapes,occurrence,op_types,device,micros,output_bytes,residual_bytes,peak_bytes,bytes,float_ops,params");
  const ProfileTree all = sample_profiler().profile(View::graph, options);
  CHECK((all.root == sample_profiler().profile(View::graph).root));
  CHECK_THAT(
      table_of(all),
      Catch::StartsWith("node name | # parameters | # float_ops | requested bytes | peak bytes | residual bytes | "
                        "output bytes | total execution time | accelerator execution time | cpu execution time | "
                        "assigned devices | op types | op count (run|defined) | input shapes\n") &&
          Contains("\n    b/c/add (0/0 params, 100/100 flops, 800B/800B, 400B/400B, 200B/200B, 100B/100B, 14us/14us, "
                   "4us/4us, 10us/10us, gpu:0, Add|gpu:0, 2/2|1/1, 0:2x5|1:2x5)\n"));
}

TEST_CASE("the builder and the presets set what they say", "[profiler]") {
  ProfileOptionsBuilder builder;
  builder.with_step(1).with_max_depth(2).with_min_memory(3, 4, 5, 6).with_min_execution_time(7, 8, 9);
  builder.with_min_parameters(10).with_min_float_operations(11).with_min_occurrence(12).with_accounted_types({"t"});
  builder.with_node_names({"start"}, {"show", "x{1,2}"}, {"hide"}, {"trim"}).account_displayed_op_only();
  const ProfileOptions built =
      builder.order_by(ProfileColumn::bytes).select({ProfileColumn::device}).with_file_output("f").build();
  const auto words = [](const ProfileOptions& options) {
    return std::regex_replace(to_string(options), std::regex("\\s+"), " ");
  };
  CHECK(words(built) ==
        "-step 1 -max_depth 2 -min_bytes 3 -min_peak_bytes 4 -min_residual_bytes 5 -min_output_bytes 6 -min_micros 7 "
        "-min_accelerator_micros 8 -min_cpu_micros 9 -min_params 10 -min_float_ops 11 -min_occurrence 12 "
        "-account_type_regexes t -start_name_regexes start -trim_name_regexes trim -show_name_regexes show,x{1,2} "
        "-hide_name_regexes hide -account_displayed_op_only true -order_by bytes -select device -output file:outfile=f "
        "-style table -phases true ");
  CHECK_THAT(words(builder.with_timeline_output("t").build()), Contains("-output timeline:outfile=t "));
  CHECK_THAT(words(builder.with_pprof_output("p").build()), Contains("-output pprof:outfile=p "));
  CHECK_THAT(words(builder.with_stdout_output().build()), Contains("-output stdout "));
  CHECK_THAT(words(ProfileOptionsBuilder(built).with_empty_output().build()),
             Contains("-step 1 ") && Contains("-output none "));
  CHECK(built.output.path == "f");

  CHECK(table_of(sample_profiler().profile(View::scope, ProfileOptions::float_operation())) ==
        "node name | # float_ops\n_ProfRoot (--/191 flops)\n  b/c/add (100/100 flops)\n  a/mul (70/70 flops)\n"
        "  b/mul (20/20 flops)\n  out (1/1 flops)\n");
  CHECK_THAT(words(ProfileOptions::time_and_memory(1, 2, 3, 4, 5, 6, 7)),
             Contains("-max_depth 10000 -min_bytes 2 -min_peak_bytes 5 -min_residual_bytes 6 -min_output_bytes 7 "
                      "-min_micros 1 -min_accelerator_micros 3 -min_cpu_micros 4 ") &&
                 Contains("only true -order_by micros -select micros,bytes "));
}

TEST_CASE("a bad option is an error that names it, and changes nothing", "[profiler]") {
  const auto [name, value] = GENERATE(table<std::string, std::string>({{"max_depth", "deep"},
                                                                       {"max_depth", "-1"},
                                                                       {"min_bytes", "99999999999999999999"},
                                                                       {"step", "-2"},
                                                                       {"min_micros", "1.5"},
                                                                       {"order_by", "device"},
                                                                       {"select", "micros,name"},
                                                                       {"output", "file"},
                                                                       {"output", "pdf:outfile=x"},
                                                                       {"output", "timeline:outfile="},
                                                                       {"account_displayed_op_only", "maybe"},
                                                                       {"hide_name_regexes", "ok,("},
                                                                       {"colour", "red"}}));
  ProfileOptions options;
  CHECK_THROWS_WITH(options.set(name, value), Contains("ValueError") && Contains(name));
  CHECK(to_string(options) == to_string(ProfileOptions()));
  CHECK_ERROR(shown(View::scope, {.order_by = ProfileColumn::device}), ValueError, "order_by", "device");
  CHECK_ERROR(shown(View::scope, {.trim_name_regexes = {"[a"}}), ValueError, "trim_name_regexes", "[a");
}

TEST_CASE("regular expressions agree with std::regex on random patterns", "[profiler]") {
  std::mt19937 generator(5);
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return std::string(choices.begin()[generator() % choices.size()]);
  };
  const std::function<std::string(int)> pattern = [&](int depth) {
    std::string text;
    for (auto left = generator() % 4; left > 0; --left) {
      const bool group = depth > 0 && generator() % 3 == 0;
      text += group ? pick({"(", "(?:"}) + pattern(depth - 1) + "|" + pattern(depth - 1) + ")"
                    : pick({"a", "b", ".", "\\d", "\\W", "[a1]", "[^a]", "[a-b/]", "[[:digit:]-]", "\\/"});
      text += group ? pick({"", "?", "{2}"}) : pick({"", "", "*", "+", "?", "*?", "{2}", "{1,}", "{0,2}"});
    }
    return text;
  };
  int matched = 0;
  for (int trial = 0; trial < 300; ++trial) {
    const std::string regex = pick({"", "^"}) + pattern(2) + pick({"", "$", "|b"});
    const std::regex expected(regex);
    for (int each = 0; each < 8; ++each) {
      std::string name;
      for (auto left = generator() % 5; left > 0; --left) name += pick({"a", "b", "1", "/"});
      CAPTURE(regex, name);
      REQUIRE(name_matches(regex, name) == std::regex_match(name, expected));
      matched += name_matches(regex, name) ? 1 : 0;
    }
  }
  CHECK(matched > 200);
}

TEST_CASE("regular expressions are safe on long names, and bad ones are errors", "[profiler]") {
  const std::string name(100'000, 'a');
  CHECK_FALSE(name_matches("(a*)*(a|aa)+b", name));
  CHECK(name_matches("(a|b)*", name));
  CHECK(name_matches("d.nse[é-ë]", "dénseê"));
  for (const std::string& bad : {std::string(5000, '('), std::string("(a{1000}){1000}")})
    CHECK_THROWS_AS(name_matches(bad, ""), ValueError);
  for (const char* bad :
       {"(", "a)", "*a", "a**", "[", "[a-", "[z-a]", "a{2,1}", "\\", "(a)\\1", "(?=a)", "[[:nope:]]"}) {
    CHECK_ERROR(name_matches(bad, ""), ValueError, "regular expression", bad);
  }
  CHECK_ERROR(name_matches("(?!a).*", ""), ValueError, "lookaround");
  CHECK_ERROR(name_matches("(a)\\1", ""), ValueError, "back references");
  CHECK_ERROR(name_matches(std::string(2'000'000, '.'), ""), ValueError, "100000 bytes");
}

TEST_CASE("a list of regular expressions is split only between them", "[profiler]") {
  const std::string regex =
      GENERATE(as<std::string>{}, "[[:alpha:],]+", ".*[],].*", "[^],]", "\\Q,\\E", "a{1,2}", "[\\],]");
  ProfileOptions options;
  options.set("show_name_regexes", regex + ",x," + regex);
  CHECK(options.show_name_regexes == std::vector<std::string>{regex, "x", regex});
}

TEST_CASE("regular expressions match names that hold any bytes", "[profiler]") {
  const std::string name =
      GENERATE(as<std::string>{}, "d\xE9nse", "d\xFFnse", "d\nnse", std::string("d\0nse", 5), "d\U0001F600nse");
  CHECK(name_matches("d.nse", name));
  CHECK(name_matches("d[^e]+e", name));
  CHECK(name_matches(name, name));
  CHECK(name_matches("d.*", name + "\xF0\x9F"));
  CHECK_FALSE(name_matches("dense", name));
}

}  // namespace
}  // namespace tinyml::profiler_test
