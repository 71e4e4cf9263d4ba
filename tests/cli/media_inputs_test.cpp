// Images, sounds, folders and chosen columns as inputs of the program.
#include "cli/workspace.hpp"
#include "support/matchers.hpp"

namespace tinyml::testing::media_inputs_test {

struct MediaWorkspace : Workspace {
  /// Saves same.keras, which gives back its input.
  void take(const Shape& sample) const {
    save_model(Sequential(Input({.shape = sample}), layers::Identity()), file("same.keras"));
  }

  [[nodiscard]] Tensor seen(const Shape& sample, const std::string& flags) const {
    take(sample);
    succeed("predict same.keras --output out " + flags);
    return io::read_npy(file("out/output_0.npy"));
  }

  void refuse(int status, const Shape& sample, const std::string& flags, const std::string& mention) const {
    take(sample);
    fail(status, "predict same.keras --output out " + flags, mention);
  }

  /// pets/cat has the greys 0 to 3, and pets/dog has 200 to 203.
  void add_pets() const {
    for (int i = 0; i < 8; ++i) {
      const std::string folder = file(i < 4 ? "pets/cat" : "pets/dog");
      std::filesystem::create_directories(folder);
      io::write_image(fmt::format("{}/{}.png", folder, i), full({2, 2 + i}, i < 4 ? i : 196 + i, DType::uint8));
    }
    write("pets/cat/Thumbs.db", "stray");
  }
};

TEST_CASE_METHOD(MediaWorkspace, "an image is fitted to the model's size, channels and layout", "[cli]") {
  const Tensor pixels = broadcast_to(tensor({255, 51, 0}), {2, 4, 3});
  io::write_image(file("a.png"), pixels);
  CHECK_THAT(seen({2, 1, 3}, "--input a.png"), AllClose({1, 2, 1, 3}, {255, 51, 0, 255, 51, 0}));
  CHECK_THAT(seen({3, 1, 2}, "--input a.png --scale 1/255 --bgr"), AllClose({1, 3, 1, 2}, {0, 0, 0.2, 0.2, 1, 1}));
  CHECK_THAT(seen({1, 1, 3}, "--input a.png --data-format channels_last --mean 5,1,2 --std 2"),
             AllClose({1, 1, 1, 3}, {125, 25, -1}));
  CHECK_THAT(seen({1, 2}, "--input a.png"), AllClose({1, 1, 2}, {106, 106}));
  CHECK_THAT(seen({24}, "--input a.png"), AllClose(cast(reshape(pixels, {1, 24}), DType::float32)));
  CHECK(seen({open_dim, open_dim, 3}, "--input a.png").shape() == Shape{1, 2, 4, 3});
  CHECK(seen({open_dim, open_dim, 4}, "--input a.png --image-size 5x7").shape() == Shape{1, 5, 7, 4});
  CHECK(seen({6, open_dim, 1}, "--input a.png").shape() == Shape{1, 6, 12, 1});

  refuse(2, {3, 8, 3}, "--input a.png", "--data-format");
  refuse(1, {8, 8, 5}, "--input a.png", "[8, 8, 5]");
  refuse(2, {10}, "--input a.png", "--image-size");
  refuse(2, {8, 8, 3}, "--input a.png --image-size 9", "contradicts");
  refuse(2, {8, 8, 3}, "--input a.png --scale half", "--scale");
  refuse(2, {8, 8, 3}, "--input a.png --mean 1,2", "3 channels");
  refuse(2, {2}, "--input x.npy --scale 1/255", "--scale applies only to images");
  write("b.jpg", "GIF89a");
  refuse(1, {8, 8, 3}, "--input b.jpg", "GIF");
}

TEST_CASE_METHOD(MediaWorkspace, "predict and profile take a folder", "[cli]") {
  add_pets();
  CHECK_THAT(seen({1, 1}, "--input pets --batch-size 3"), AllClose({8, 1, 1}, {0, 1, 2, 3, 200, 201, 202, 203}));
  CHECK_THAT(read_file(file("out/files.txt")), Catch::StartsWith("pets/cat/0.png\npets/cat/1.png\n"));
  CHECK_THAT(read_file(file("stdout")), Catch::Contains("pets: 8 images, as grey, 1x1 pixels"));
  succeed("profile same.keras op --input pets --scale 1/255");
  fail(2, "predict same.keras --input pets --output pets/out", "would change the folder");
  CHECK_FALSE(std::filesystem::exists(file("pets/out")));
  refuse(1, {open_dim, open_dim, 1}, "--input pets", "pets/cat/1.png");
  write("pets/dog/5.png", "");
  refuse(1, {1, 1}, "--input pets", "pets/dog/5.png: the file is empty");
}

TEST_CASE_METHOD(MediaWorkspace, "fit takes its labels from a folder's classes, or from a file", "[cli]") {
  add_pets();
  const auto save = [&](std::int64_t units, Activation activation, const std::string& loss) {
    const Sequential model(
        Input({.shape = {1, 1}}), layers::Flatten(),
        layers::Dense({.units = units, .activation = activation, .kernel_initializer = initializers::Zeros{}}));
    model.compile({.optimizer = optimizers::SGD({.learning_rate = 0.5}), .loss = loss});
    save_model(model, file("pets.keras"));
  };
  const std::string fit =
      "fit pets.keras --input pets --scale 0.01 --mean 1 --batch-size 4 --epochs 10 --save out.keras --backup backup";
  const auto darkest_and_lightest = [&] {
    return load_model(file("out.keras")).predict(tensor({-1.0f, 1.0f}, {2, 1, 1}));
  };
  for (const std::string loss : {"sparse_categorical_crossentropy", "categorical_crossentropy"}) {
    save(2, Activation::softmax, loss);
    CHECK_THAT(succeed(fit), Catch::Contains("Classes, from 0: cat, dog"));
    CHECK_THAT(darkest_and_lightest(), AllClose({2, 2}, {1, 0, 0, 1}, 0.15));
  }
  save(1, Activation::sigmoid, "binary_crossentropy");
  succeed(fit);
  CHECK_THAT(darkest_and_lightest(), AllClose({2, 1}, {0, 1}, 0.15));
  write("cats.csv", "cat\n1\n1\n1\n1\n0\n0\n0\n0\n");
  succeed(fit + " --target cats.csv");
  CHECK_THAT(darkest_and_lightest(), AllClose({2, 1}, {1, 0}, 0.15));

  std::string listed;
  std::string reversed;
  for (const std::filesystem::path& path : io::list_folder(file("pets"), io::MediaKind::image).file_paths) {
    const std::string row = fmt::format("{},{:d}\n", path.string(), path.parent_path().filename() == "cat");
    listed += row;
    reversed.insert(0, row);
  }
  write("listed.csv", "file,cat\n" + listed);
  succeed(fit + " --target listed.csv --target-columns cat");
  CHECK_THAT(darkest_and_lightest(), AllClose({2, 1}, {1, 0}, 0.15));
  write("reversed.csv", "file,cat\n" + reversed);
  fail(1, fit + " --target reversed.csv --target-columns cat", "row 1 of 'reversed.csv'");
  fail(2, fit + " --target listed.csv --columns cat", "--columns applies only to CSV");
  fail(2, fit + " --std nan", "finite");

  fail(2, fit + " --target pets", "only be inputs");
  fail(2, "fit pets.keras --input pets/cat --save out.keras", "--target is required");
  fail(2, "fit line.keras --input x.npy --save out.keras", "--target is required");
  save(5, Activation::softmax, "sparse_categorical_crossentropy");
  fail(2, fit, "2 classes");
}

TEST_CASE_METHOD(MediaWorkspace, "a sound is fitted to the model's length and channels", "[cli]") {
  std::filesystem::create_directory(file("sounds"));
  io::write_audio(file("sounds/a.wav"), {tensor({0.5f, 0.25f, 0.0f, -0.5f}, {2, 2}), 8000});
  CHECK_THAT(seen({3}, "--input sounds/a.wav"), AllClose({1, 3}, {0.375, -0.25, 0}));
  CHECK_THAT(seen({2, 3}, "--input sounds"), AllClose({1, 2, 3}, {0.5, 0, 0, 0.25, -0.5, 0}));
  CHECK_THAT(seen({1}, "--input sounds --crop"), AllClose({1, 1}, {0.375}));
  CHECK(seen({open_dim, 1}, "--input sounds --sample-rate 16000").shape() == Shape{1, 4, 1});
  refuse(1, {1}, "--input sounds", "--crop");
  refuse(1, {49, 40}, "--input sounds", "no wave");
  io::write_audio(file("sounds/b.wav"), {zeros({2}), 16000});
  refuse(1, {3}, "--input sounds", "--sample-rate");
}

TEST_CASE_METHOD(MediaWorkspace, "columns of CSV files are chosen by name or by position", "[cli]") {
  write("table.csv", "b;Remarks;y;a\n0;checked;0;1\n2;;0;0\n");
  CHECK_THAT(seen({2}, "--input table.csv --columns a,b"), AllClose({2, 2}, {1, 0, 0, 2}));
  CHECK_THAT(seen({2}, "--input table.csv --columns 3,0"), AllClose({2, 2}, {1, 0, 0, 2}));
  write("cases.csv", "AREA,x,X\n1,2,3\n");
  CHECK_THAT(seen({2}, "--input cases.csv --columns X,area"), AllClose({1, 2}, {3, 1}));
  refuse(1, {2}, "--input table.csv", "set columns");
  succeed("fit line.keras --input x.npy --target y.csv --save plain.keras");
  for (const std::string files :
       {"table.csv --columns a,b", "table.csv --columns a,b --target table.csv", "x.npy --target table.csv"}) {
    succeed("fit line.keras --target-columns y --save chosen.keras --input " + files);
    CHECK_THAT(kernel_of("chosen.keras"), AllClose(kernel_of("plain.keras")));
  }
  refuse(2, {2}, "--input x.npy --columns 1,0", "--columns applies only to CSV");
  fail(2, "fit line.keras --input x.npy --target x.npy --target-columns 0 --save out.keras", "applies only to CSV");
  write("gaps.csv", "a,b\nnan,1\n2,NaN\n");
  CHECK_THAT(seen({2}, "--input gaps.csv --missing-value 7"), AllClose({2, 2}, {7, 1, 2, 7}));
}

}  // namespace tinyml::testing::media_inputs_test
