// Datasets from folders of images and sounds.
#include <catch2/catch.hpp>

#include "support/matchers.hpp"
#include "support/temp_directory.hpp"
#include "tinyml/io.hpp"

namespace tinyml::testing::folder_datasets_test {

namespace fs = std::filesystem;
using Numbers = std::vector<int>;

/// cat/0.png to cat/3.png have the greys 0 to 3, and dog/0.png to dog/5.png have 10 to 15.
struct Pets : TempDirectory {
  Pets() {
    for (int i = 0; i < 4; ++i) add(fmt::format("cat/{}.png", i), i);
    for (int i = 0; i < 6; ++i) add(fmt::format("dog/{}.png", i), 10 + i);
  }

  void add(const std::string& name, int gray) const {
    fs::create_directories(fs::path(file(name)).parent_path());
    io::write_image(file(name), full({3 + gray, 5}, gray, DType::uint8));
  }

  [[nodiscard]] io::FolderDataset open(io::ImageFolderOptions options = {}) const {
    options.image_size = {1, 1};
    options.color_mode = io::ColorMode::grayscale;
    return io::image_dataset_from_directory(path(), options);
  }
};

/// It also checks that each has its label.
Numbers grays(const Dataset& batches, std::int64_t pass = 0) {
  Numbers all;
  for (const Example& batch : batches.pass(pass)) {
    const Numbers found = round(batch.input()).to_vector<int>();
    if (!batch.targets.empty()) CHECK(batch.target().to_vector<int>() == (round(batch.input()) >= 10).to_vector<int>());
    all.insert(all.end(), found.begin(), found.end());
  }
  return all;
}

TEST_CASE("a folder of classes gives batches with each kind of label", "[io]") {
  const Pets pets;
  const io::FolderDataset plain = io::image_dataset_from_directory(pets.path(), {.batch_size = 4, .shuffle = false});
  CHECK(plain.class_names == std::vector<std::string>{"cat", "dog"});
  CHECK(plain.cardinality() == 3);
  CHECK(plain.begin()->input().spec() == TensorSpec{DType::float32, {4, 256, 256, 3}});
  CHECK(grays(pets.open({.batch_size = 4, .shuffle = false})) == Numbers{0, 1, 2, 3, 10, 11, 12, 13, 14, 15});

  const auto fifth = [&](io::ImageFolderOptions options) {
    options.batch_size = std::nullopt;
    options.shuffle = false;
    return *pets.open(options).skip(4).begin();
  };
  CHECK_THAT(fifth({}).target(), AllClose(scalar(1)));
  CHECK_THAT(fifth({.label_mode = io::LabelMode::categorical}).target(), AllClose(tensor({0.0f, 1.0f})));
  CHECK_THAT(fifth({.label_mode = io::LabelMode::binary}).target(), AllClose(tensor({1.0f})));
  CHECK(fifth({.label_mode = io::LabelMode::none}).targets.empty());
  CHECK_THAT(fifth({.labels = {0, 0, 0, 0, 7, 0, 0, 0, 0, 0}}).target(), AllClose(scalar(7)));
  const Example reordered = fifth({.class_names = {"dog", "cat"}});
  CHECK(reordered.input().item<float>() == Approx(14));
  CHECK(reordered.target().item<int>() == 0);
}

TEST_CASE("stray files are passed over, and a damaged one is named", "[io]") {
  const Pets pets;
  pets.add("dog/puppies/A.JPEG", 16);
  pets.add("dog/z.PNG", 17);
  for (const char* hidden : {"cat/.thumbnails/0.png", ".ipynb_checkpoints/0.png", "__MACOSX/0.png", "logo.png"})
    pets.add(hidden, 99);
  for (const char* stray :
       {"cat/Thumbs.db", "cat/.DS_Store", "cat/._0.png", "dog/notes.txt", "dog/0.png.bak", "dog/png", "dog/a.gif"})
    pets.write(stray, "stray");
  fs::create_directory_symlink(pets.file("dog"), pets.file("dog/again"));
  const io::FolderDataset all = pets.open({.batch_size = 2, .shuffle = false, .follow_links = true});
  CHECK(all.class_names == std::vector<std::string>{"cat", "dog"});
  CHECK(grays(all) == Numbers{0, 1, 2, 3, 10, 11, 12, 13, 14, 15, 17, 16});

  pets.write("dog/2.png", read_file(pets.file("dog/2.png")).substr(0, 50));
  CHECK(grays(all.take(3)).size() == 6);
  CHECK_ERROR(grays(all), FileError, "dog/2.png", "truncated");
  fs::create_directory(pets.file("owl"));
  pets.write("owl/0.HEIC", "");
  CHECK_ERROR(pets.open(), FileError, "owl", "HEIC");
}

TEST_CASE("the order depends only on the seed and the pass, and shards share the batches", "[io]") {
  const Pets pets;
  const Dataset one = pets.open({.batch_size = 2, .seed = 5, .threads = 1});
  const Dataset many = pets.open({.batch_size = 2, .seed = 5, .threads = 7});
  CHECK(grays(many, 3) == grays(one, 3));
  CHECK(grays(many, 3) != grays(many, 4));
  Numbers shared = grays(many.shard(2, 0));
  for (const int gray : grays(one.shard(2, 1))) shared.push_back(gray);
  std::ranges::sort(shared);
  CHECK(shared == Numbers{0, 1, 2, 3, 10, 11, 12, 13, 14, 15});
}

TEST_CASE("a seed splits a folder as it does in Keras", "[io]") {
  const Pets pets;
  const auto subset = [&](io::Subset which) {
    return pets.open({.seed = 123, .validation_split = 0.35, .subset = which});
  };
  CHECK(grays(subset(io::Subset::validation), 2) == Numbers{12, 15, 2});
  CHECK_THAT(grays(subset(io::Subset::training)), Catch::UnorderedEquals(Numbers{10, 0, 13, 11, 14, 3, 1}));
}

TEST_CASE("bad options for a folder are refused", "[io]") {
  const Pets pets;
  CHECK_ERROR(pets.open({.validation_split = 0.2, .subset = io::Subset::training}), ValueError, "seed");
  CHECK_ERROR(pets.open({.seed = 1, .validation_split = 0.2}), ValueError, "subset");
  CHECK_ERROR(pets.open({.seed = 1, .validation_split = 0.01, .subset = io::Subset::training}), ValueError,
              "none of the 10");
  CHECK_ERROR(pets.open({.class_names = {"cow"}}), FileError, "'cow'", "'cat', 'dog'");
  CHECK_ERROR(pets.open({.labels = {1}}), ValueError, "1 labels for 10");
  CHECK_ERROR(pets.open({.label_mode = io::LabelMode::binary, .class_names = {"cat"}}), ValueError, "2 classes");
  CHECK_ERROR(io::image_dataset_from_directory(pets.file("cat")), FileError, "subfolder", "label_mode");
  CHECK_ERROR(io::image_dataset_from_directory(pets.file("absent")), FileError, "absent");
}

TEST_CASE("a resumed fit on a folder ends as an unbroken one, and a profile shows the decoding", "[io]") {
  const Pets pets;
  const TempDirectory backup;
  const auto train = [&](std::int64_t epochs, const std::vector<CallbackHandle>& callbacks) {
    set_seed(1);
    const Sequential model(Input({.shape = {1, 1, 1}}), layers::Flatten(), layers::Dense({.units = 1}));
    model.compile({.optimizer = "adam", .loss = "mse"});
    model.fit(pets.open({.label_mode = io::LabelMode::binary, .batch_size = 3}),
              {.epochs = epochs, .verbose = 0, .callbacks = callbacks});
    return model.get_weights()[0];
  };
  const callbacks::BackupAndRestoreOptions options{.backup_dir = backup.path().string(), .delete_checkpoint = false};
  train(2, {callbacks::BackupAndRestore(options)});
  CHECK_THAT(train(4, {callbacks::BackupAndRestore(options)}), AllClose(train(4, {}), 0));

  Profiler profiler;
  {
    const Profiler::Step step = profiler.record();
    grays(pets.open());
  }
  const ProfileTree tree = profiler.profile(View::scope);
  const ProfileValues& decoding = tree.at("_data/prefetch/batch/decode/threads/_load").total;
  CHECK((decoding.exec_time + decoding.background_time).count() > 0);
}

TEST_CASE("sounds are padded or cut, and their rates and channels are not mixed unasked", "[io]") {
  const TempDirectory folder;
  const auto add = [&](const std::string& name, const Tensor& samples, std::int64_t rate) {
    fs::create_directories(fs::path(folder.file(name)).parent_path());
    io::write_audio(folder.file(name), {samples, rate});
  };
  const auto batch = [&](io::AudioFolderOptions options) {
    options.shuffle = false;
    return *io::audio_dataset_from_directory(folder.path(), options).begin();
  };
  add("no/a.wav", tensor({0.5f}), 8000);
  add("yes/a.WAV", tensor({0.25f, -0.25f, 0.125f}), 8000);
  CHECK(io::audio_dataset_from_directory(folder.path()).sample_rate == 8000);
  CHECK_THAT(batch({}).input(), AllClose({2, 3, 1}, {0.5, 0, 0, 0.25, -0.25, 0.125}));
  CHECK_THAT(batch({}).target(), AllClose(tensor({0, 1})));
  CHECK_THAT(batch({.output_sequence_length = 2}).input(), AllClose({2, 2, 1}, {0.5, 0, 0.25, -0.25}));

  add("yes/b.wav", tensor({0.5f, 0.25f}, {1, 2}), 8000);
  CHECK_ERROR(batch({}), FileError, "yes/b.wav", "2 channels", "mono");
  CHECK_THAT(batch({.mono = true}).input()[2], AllClose({3, 1}, {0.375, 0, 0}));

  add("yes/b.wav", full({400}, 0.5), 16000);
  CHECK_ERROR(batch({}), FileError, "yes/b.wav", "16000", "no/a.wav", "8000", "sampling_rate");
  const Tensor resampled = batch({.sampling_rate = 8000}).input();
  CHECK(resampled.shape() == Shape{3, 200, 1});
  CHECK(resampled.at<float>({2, 100, 0}) == Approx(0.5).margin(1e-4));
}

}  // namespace tinyml::testing::folder_datasets_test
