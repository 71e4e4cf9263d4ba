// The tinyml program writes over none of a command's own files, and reads its data whole.
#include "cli/workspace.hpp"
#include "support/matchers.hpp"

namespace tinyml::testing::command_files_test {

namespace fs = std::filesystem;

class GuardedWorkspace : public Workspace {
 public:
  /// The command must stop before any work, and change no file.
  void refuse(const std::string& arguments, const std::string& mention) const {
    const std::map<std::string, std::string> before = contents();
    fail(2, arguments, "would replace " + mention);
    INFO(arguments);
    CHECK(read_file(file("stdout")).empty());
    CHECK((contents() == before));
  }

  const std::string fit = "fit line.keras --input x.npy --target y.csv ";

 private:
  [[nodiscard]] std::map<std::string, std::string> contents() const {
    std::map<std::string, std::string> files;
    for (const fs::path& each : fs::recursive_directory_iterator(path())) {
      if (fs::is_regular_file(each) && !each.filename().string().starts_with("std")) files[each] = read_file(each);
    }
    return files;
  }
};

TEST_CASE_METHOD(GuardedWorkspace, "fit writes over neither its model, its data nor its other outputs", "[cli]") {
  fs::create_symlink("y.csv", file("link.json"));
  fs::create_hard_link(file("x.npy"), file("hard"));
  fs::create_symlink("out.keras", file("ahead"));
  fs::create_directory_symlink(".", file("here"));
  save_model(load_model(file("line.keras")), file("web/model.json"));
  refuse(fit + "--save out.keras --history y.csv", "--target");
  refuse(fit + "--save out.keras --history link.json", "--target");
  refuse(fit + "--save link.json", "--target");
  refuse(fit + "--save out.keras --profile hard", "--input");
  refuse(fit + "--save out.keras --history here/web/../line.keras", "the model");
  refuse(fit + "--save out.keras --history ./out.keras", "--save");
  refuse(fit + "--save out.keras --history ahead", "--save");
  refuse(fit + "--save out.keras --history h --profile h", "--history");
  refuse(fit + "--save out.keras --weights bare.keras --history bare.keras", "--weights");
  refuse(fit + "--save web/ --history web/model.json", "--save");
  refuse(fit + "--save new.json --history new.group1-shard1of1.bin", "--save");
  refuse(fit + "--save new/ --history new", "--save");
  refuse(fit + "--save backup.h5 --backup .", "--save");
  refuse("fit web --input x.npy --target y.csv --save out.keras --history web/group1-shard1of1.bin",
         "a part of the model");

  CHECK_THAT(succeed(fit + "--save line.keras --history /dev/stdout"),
             Catch::Contains("loss: 2.5") && Catch::Contains("{\"loss\":"));
  succeed("fit web --input x.npy --target y.csv --save web --backup web --history web/history.json");
  fs::permissions(file("web/group1-shard1of1.bin"), fs::perms::owner_read);
  fail(1, fit + "--save web", "read-only");
  CHECK(read_file(file("stdout")).empty());
}

TEST_CASE_METHOD(GuardedWorkspace, "the other commands write over none of their files", "[cli]") {
  fs::copy_file(file("x.npy"), file("output_0.npy"));
  refuse("predict line.keras --input output_0.npy --output .", "--input");
  fs::create_symlink("line.keras", file("line.weights.h5"));
  refuse("convert line.keras line.weights.h5", "the model");

  refuse("bench --model line.keras --json line.keras", "the model");
  refuse("bench --model line.keras --weights bare.keras --html bare.keras", "--weights");
  refuse("bench --model line.keras --json report --html report", "--json");
  refuse("bench --benchmarks layers/dense-tiny --data_root root --json root/benchmarks.json", "--data_root");
  refuse("bench --benchmarks layers/dense-tiny --data_root root --json root/dense-tiny/model.json", "--data_root");

  refuse("profile line.keras --save line.keras", "the model");
  refuse("profile line.keras --save p --html p", "--save");
  refuse("profile line.keras scope --output=file:outfile=line.keras", "the model");
  succeed("profile line.keras --steps 1 --save t_0");
  refuse("profile t_0 --html t_0", "the profile");
  refuse("profile t_0 graph --output=timeline:outfile=t", "the profile");
  refuse("profile line.keras --baseline t_0 --html t_0", "--baseline");
  refuse("profile t_0 --checkpoint_path line.keras --save line.keras", "--checkpoint_path");
  write("commands", "scope -output file:outfile=t_0\n");
  CHECK_THAT(run("profile t_0 <commands").err, Catch::Contains("would replace the profile"));
  succeed("profile t_0 --save t_0");
  fail(1, "profile line.keras scope --weights absent.h5", "absent.h5");
}

TEST_CASE_METHOD(GuardedWorkspace, "fit refuses the backup of other weights or other data", "[cli]") {
  const Model other = load_model(file("line.keras"));
  other.weights()[0].assign(zeros({2, 1}));
  save_model(other, file("other.keras"));
  write("z.csv", "y\n1\n1\n");
  // The run removes only the link.
  fs::create_directory(file("backup"));
  fs::create_symlink("../kept.h5", file("backup/backup.h5"));
  succeed(fit + "--save out.keras --backup backup");
  fs::create_directory(file("backup"));
  fs::rename(file("kept.h5"), file("backup/backup.h5"));

  const std::string rest = " --save out.keras --backup backup --epochs 2";
  fail(1, "fit other.keras --input x.npy --target y.csv" + rest, "weights is");
  fail(1, "fit line.keras --input x.npy --target z.csv" + rest, "checksum_of_data");
  fail(1, fit + "--loss mae" + rest, "another run");
  CHECK_THAT(succeed(fit + rest), !Catch::Contains("Epoch 1/2"));
  CHECK_THAT(kernel_of("out.keras"), AllClose({2, 1}, {0.81, 0.36}));
}

TEST_CASE_METHOD(GuardedWorkspace, "fit mixes the two ends of a sorted file", "[cli]") {
  // At this rate a step sets the bias to its batch's mean target. The file is 24 MB, and its second half is all ones.
  constexpr std::int64_t rows = 2400;
  constexpr std::int64_t width = 2500;
  const Sequential model(Input({.shape = {width}}), layers::Dense({.units = 1}));
  model.compile({.optimizer = optimizers::SGD({.learning_rate = 0.5}), .loss = "mse"});
  save_model(model, file("line.keras"));
  io::write_npy(file("x.npy"), zeros({rows, width}));
  io::write_npy(file("y.npy"), concatenate({zeros({rows / 2}), ones({rows / 2})}, 0));
  succeed("fit line.keras --input x.npy --target y.npy --save out.keras --batch-size 600 --seed 1");
  // Four deviations of such a mean.
  CHECK(load_model(file("out.keras")).get_weights()[1].item<float>() == Approx(0.5).margin(0.07));
}

TEST_CASE_METHOD(GuardedWorkspace, "flags settle a CSV file that can be read in two ways", "[cli]") {
  const auto sums = [&](const std::string& text, const std::string& flags) {
    write("x.csv", text);
    succeed("predict line.keras --input x.csv --output . " + flags);
    return io::read_npy(file("output_0.npy")).to_vector<float>();
  };
  CHECK(sums("0,1\n5,7\n", "--header") == std::vector<float>{12});
  CHECK(sums("0,1\n5,7\n", "--no-header") == std::vector<float>{1, 12});
  fail(1, "predict line.keras --input x.csv --output .", "--no-header");
  CHECK(sums("5:7\n", "--delimiter :") == std::vector<float>{12});
  CHECK(sums("a;\tb\n5\t7\n", "--delimiter tab") == std::vector<float>{12});
  CHECK(sums("1.500;2\n", "--thousands .") == std::vector<float>{1502});
  CHECK(sums("5,7\n,\n", "--missing-value 1 --skip-blank-rows") == std::vector<float>{12});
  fail(2, "predict line.keras --input x.csv --output . --delimiter comma", "--delimiter");
}

TEST_CASE_METHOD(GuardedWorkspace, "endings may be in upper case", "[cli]") {
  for (const std::string name : {"W.SAFETENSORS", "W.WEIGHTS.H5", "NEW/MODEL.JSON"}) {
    succeed("convert line.keras " + name);
    succeed("convert bare.keras out.keras --weights " + name);
  }
}

}  // namespace tinyml::testing::command_files_test
