// Made by write_api_program.py. It must build and link; its functions are never called.
#define OMPI_SKIP_MPICXX 1
#include <tinyml/tinyml.hpp>
#include <tinyml/io.hpp>
#include <tinyml/bench.hpp>
#include <tinyml/zoo.hpp>
#include <tinyml/distribute.hpp>
#include <tinyml/distribute/mpi.hpp>
#include <tinyml/testing.hpp>
#include <tinyml/xtensor.hpp>
#include <tinyml/c_api.h>

#include <cstdlib>

namespace tl = tinyml;

template <typename T>
T any() { std::abort(); }
template <typename T>
void take(T) {}

void use_0() {
  (void)sizeof(tl::MemoryStats);
  (void)tl::MemoryStats{.live_bytes = any<std::int64_t>(), .peak_bytes = any<std::int64_t>(), .cached_bytes = any<std::int64_t>(), .heap_allocations = any<std::int64_t>()};
}
void use_1() { take<tl::MemoryStats>(tl::memory_stats()); }
void use_2() { (void)tl::reset_peak_memory(); }
void use_3() { (void)tl::release_cached_memory(); }
void use_4() {
  (void)sizeof(tl::Error);
  take<std::runtime_error&>(any<tl::Error&>());
  take<std::string_view>(any<const tl::Error&>().message());
}
void use_5() {
  (void)sizeof(tl::ShapeError);
  { (void)tl::ShapeError::kind; }
}
void use_6() {
  (void)sizeof(tl::TypeError);
  { (void)tl::TypeError::kind; }
}
void use_7() {
  (void)sizeof(tl::ValueError);
  { (void)tl::ValueError::kind; }
}
void use_8() {
  (void)sizeof(tl::IndexError);
  { (void)tl::IndexError::kind; }
}
void use_9() {
  (void)sizeof(tl::StateError);
  { (void)tl::StateError::kind; }
}
void use_10() {
  (void)sizeof(tl::TraceError);
  { (void)tl::TraceError::kind; }
}
void use_11() {
  (void)sizeof(tl::FileError);
  { (void)tl::FileError::kind; }
}
void use_12() {
  (void)sizeof(tl::MemoryError);
  { (void)tl::MemoryError::kind; }
}
void use_13() {
  (void)tl::DType::boolean;
  (void)tl::DType::uint8;
  (void)tl::DType::int32;
  (void)tl::DType::int64;
  (void)tl::DType::float32;
  (void)tl::DType::float64;
}
void use_14() { using tl::visit_dtype; }
void use_15() { take<std::int64_t>(tl::size_of(any<tl::DType>())); }
void use_16() { take<bool>(tl::is_floating(any<tl::DType>())); }
void use_17() { take<bool>(tl::is_integer(any<tl::DType>())); }
void use_18() { take<tl::DType>(tl::promote(any<tl::DType>(), any<tl::DType>())); }
void use_19() { take<std::string_view>(tl::to_string(any<tl::DType>())); }
void use_20() { take<tl::DType>(tl::parse_dtype(any<std::string_view>())); }
void use_21() { (void)tl::max_rank; }
void use_22() { (void)tl::open_dim; }
void use_23() {
  (void)sizeof(tl::Shape);
  (void)tl::Shape();
  (void)tl::Shape(any<std::initializer_list<std::int64_t>>());
  (void)tl::Shape(any<std::span<const std::int64_t>>());
  take<tl::Shape>(any<tl::Shape&>().filled(any<int>(), any<std::int64_t>()));
  take<int>(any<const tl::Shape&>().rank());
  take<bool>(any<const tl::Shape&>().empty());
  take<std::int64_t>(any<const tl::Shape&>().elements());
  take<bool>(any<const tl::Shape&>().is_concrete());
  take<std::int64_t>(any<const tl::Shape&>().operator[](any<int>()));
  take<std::int64_t &>(any<tl::Shape&>().operator[](any<int>()));
  take<std::int64_t>(any<const tl::Shape&>().at(any<int>()));
  take<std::int64_t>(any<const tl::Shape&>().front());
  take<std::int64_t>(any<const tl::Shape&>().back());
  take<const std::int64_t *>(any<const tl::Shape&>().begin());
  take<const std::int64_t *>(any<const tl::Shape&>().end());
  take<std::int64_t *>(any<tl::Shape&>().begin());
  take<std::int64_t *>(any<tl::Shape&>().end());
  (void)any<tl::Shape&>().push_back(any<std::int64_t>());
  take<tl::Shape>(any<const tl::Shape&>().slice(any<int>()));
  take<tl::Shape>(any<const tl::Shape&>().slice(any<int>(), any<int>()));
  take<tl::Shape>(any<const tl::Shape&>().with(any<int>(), any<std::int64_t>()));
  take<tl::Shape>(concatenate(any<tl::Shape>(), any<const tl::Shape &>()));
  take<bool>(operator==(any<const tl::Shape &>(), any<const tl::Shape &>()));
}
void use_24() { (void)sizeof(tl::Strides*); }
void use_25() {
  (void)sizeof(tl::Axes);
  take<tl::Shape&>(any<tl::Axes&>());
  (void)tl::Axes();
  (void)tl::Axes(any<int>());
  (void)tl::Axes(any<std::initializer_list<std::int64_t>>());
  (void)tl::Axes(any<const tl::Shape &>());
  take<bool>(any<const tl::Axes&>().contains(any<int>()));
}
void use_26() { take<tl::Shape>(tl::contiguous_strides(any<const tl::Shape &>())); }
void use_27() { take<tl::Shape>(tl::broadcast_shapes(any<std::string_view>(), any<const tl::Shape &>(), any<const tl::Shape &>())); }
void use_28() { take<tl::Shape>(tl::broadcast_strides(any<const tl::Shape &>(), any<const tl::Shape &>(), any<const tl::Shape &>())); }
void use_29() { take<int>(tl::normalize_axis(any<std::string_view>(), any<std::int64_t>(), any<int>())); }
void use_30() { take<tl::Axes>(tl::normalize_axes(any<std::string_view>(), any<const tl::Axes &>(), any<int>())); }
void use_31() { take<std::string>(tl::to_string(any<const tl::Shape &>())); }
void use_32() { take<std::string>(tl::to_string(any<const tl::Axes &>())); }
void use_33() {
  (void)sizeof(tl::TensorSpec);
  (void)tl::TensorSpec{.dtype = any<tl::DType>(), .shape = any<tl::Shape>()};
  take<int>(any<const tl::TensorSpec&>().rank());
  take<std::int64_t>(any<const tl::TensorSpec&>().size());
  take<std::int64_t>(any<const tl::TensorSpec&>().bytes());
  take<bool>(operator==(any<const tl::TensorSpec &>(), any<const tl::TensorSpec &>()));
}
void use_34() {
  (void)sizeof(tl::TensorView);
  (void)tl::TensorView{.spec = any<tl::TensorSpec>(), .strides = any<tl::Shape>(), .pointer = any<const void *>()};
  take<tl::DType>(any<const tl::TensorView&>().dtype());
  take<const tl::Shape &>(any<const tl::TensorView&>().shape());
  take<std::int64_t>(any<const tl::TensorView&>().size());
  take<bool>(any<const tl::TensorView&>().is_contiguous());
}
void use_35() {
  (void)sizeof(tl::OutputView);
  (void)tl::OutputView{.spec = any<tl::TensorSpec>(), .pointer = any<void *>()};
  take<tl::DType>(any<const tl::OutputView&>().dtype());
  take<const tl::Shape &>(any<const tl::OutputView&>().shape());
  take<std::int64_t>(any<const tl::OutputView&>().size());
}
void use_36() { take<std::string>(tl::to_string(any<const tl::TensorSpec &>())); }
void use_37() {
  (void)sizeof(tl::Tensor);
  (void)tl::Tensor();
  take<bool>(any<const tl::Tensor&>().defined());
  take<bool>(any<const tl::Tensor&>().has_value());
  take<const tl::TensorSpec &>(any<const tl::Tensor&>().spec());
  take<tl::DType>(any<const tl::Tensor&>().dtype());
  take<const tl::Shape &>(any<const tl::Tensor&>().shape());
  take<int>(any<const tl::Tensor&>().rank());
  take<std::int64_t>(any<const tl::Tensor&>().dim(any<int>()));
  take<std::int64_t>(any<const tl::Tensor&>().size());
  take<const tl::TensorView &>(any<const tl::Tensor&>().view());
  take<tl::Tensor>(any<const tl::Tensor&>().contiguous());
  take<tl::Tensor>(any<const tl::Tensor&>().operator[](any<std::int64_t>()));
  take<tl::Tensor>(any<const tl::Tensor&>().operator[](any<const tl::Tensor &>()));
}
void use_38() { (void)sizeof(tl::Tensors*); }
void use_39() {
  (void)sizeof(tl::TensorSpan);
  take<std::span<const tl::Tensor>&>(any<tl::TensorSpan&>());
  (void)tl::TensorSpan();
  (void)tl::TensorSpan(any<const tl::Tensor &>());
  (void)tl::TensorSpan(any<std::initializer_list<tl::Tensor>>());
  (void)tl::TensorSpan(any<std::span<const tl::Tensor>>());
  take<std::vector<tl::Tensor>>(any<const tl::TensorSpan&>().to_vector());
}
void use_40() { take<std::string>(tl::to_string(any<const tl::Tensor &>())); }
void use_41() {
  (void)sizeof(tl::SourceLocation);
  (void)any<tl::SourceLocation&>().file;
  (void)any<tl::SourceLocation&>().function;
  (void)any<tl::SourceLocation&>().line;
  (void)tl::SourceLocation();
  (void)tl::SourceLocation(any<const char *>(), any<int>(), any<const char *>());
}
void use_42() {
  (void)sizeof(tl::CallSite);
  (void)any<tl::CallSite&>().name;
  (void)any<tl::CallSite&>().location;
  (void)tl::CallSite();
  (void)tl::CallSite(any<const char *>(), any<const char *>(), any<int>(), any<const char *>());
  (void)tl::CallSite(any<const std::string &>());
  (void)tl::CallSite(any<const std::string &>(), any<const char *>(), any<int>(), any<const char *>());
  (void)tl::CallSite(any<tl::SourceLocation>());
  (void)tl::CallSite(any<tl::SourceLocation>(), any<std::string_view>());
  take<tl::CallSite>(any<const tl::CallSite&>().unnamed());
}
void use_43() {
  (void)sizeof(tl::NameScope);
  { (void)sizeof(tl::NameScope::Options); (void)tl::NameScope::Options{.absolute = any<bool>(), .owner = any<const void *>()}; }
  (void)tl::NameScope(any<std::string_view>());
  (void)tl::NameScope(any<std::string_view>(), any<tl::SourceLocation>());
  (void)tl::NameScope(any<std::string_view>(), any<const tl::NameScope::Options &>());
  (void)tl::NameScope(any<std::string_view>(), any<const tl::NameScope::Options &>(), any<tl::SourceLocation>());
  take<std::string>(any<tl::NameScope&>().path());
  take<std::string>(any<tl::NameScope&>().path(any<std::string_view>()));
}
void use_44() {
  (void)sizeof(tl::VariableOptions);
  (void)tl::VariableOptions{.name = any<std::string>(), .trainable = any<bool>(), .owner = any<const void *>()};
}
void use_45() {
  (void)sizeof(tl::Variable);
  (void)tl::Variable();
  (void)tl::Variable(any<const tl::Tensor &>());
  (void)tl::Variable(any<const tl::Tensor &>(), any<const tl::VariableOptions &>(), any<tl::SourceLocation>());
  take<bool>(any<const tl::Variable&>().defined());
  take<const std::string &>(any<const tl::Variable&>().name());
  take<const tl::TensorSpec &>(any<const tl::Variable&>().spec());
  take<tl::DType>(any<const tl::Variable&>().dtype());
  take<const tl::Shape &>(any<const tl::Variable&>().shape());
  take<std::int64_t>(any<const tl::Variable&>().size());
  take<bool>(any<const tl::Variable&>().trainable());
  (void)any<const tl::Variable&>().set_trainable(any<bool>());
  take<tl::Tensor>(any<const tl::Variable&>().value());
  (void)any<const tl::Variable&>().assign(any<const tl::Tensor &>());
  take<std::size_t>(any<const tl::Variable&>().version());
  take<const void *>(any<const tl::Variable&>().id());
}
void use_46() { (void)sizeof(tl::Variables*); }
void use_47() {
  (void)sizeof(tl::GradientTape);
  (void)tl::GradientTape();
  (void)any<tl::GradientTape&>().watch(any<const tl::Tensor &>());
  (void)any<tl::GradientTape&>().watch(any<const tl::Variable &>());
  take<tl::Tensor>(any<tl::GradientTape&>().gradient(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<std::vector<tl::Tensor>>(any<tl::GradientTape&>().gradient(any<const tl::Tensor &>(), any<const std::vector<tl::Tensor> &>()));
  take<tl::Tensor>(any<tl::GradientTape&>().gradient(any<const tl::Tensor &>(), any<const tl::Variable &>()));
  take<std::vector<tl::Tensor>>(any<tl::GradientTape&>().gradient(any<const tl::Tensor &>(), any<const std::vector<tl::Variable> &>()));
}
void use_48() {
  take<tl::Tensor>(tl::stop_gradient(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::stop_gradient(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_49() { using tl::value_and_grad; }
void use_50() { using tl::grad; }
void use_51() {
  (void)sizeof(tl::Config);
  { (void)tl::Config::Kind::null; (void)tl::Config::Kind::boolean; (void)tl::Config::Kind::integer; (void)tl::Config::Kind::real; (void)tl::Config::Kind::string; (void)tl::Config::Kind::list; (void)tl::Config::Kind::object; }
  (void)tl::Config();
  (void)tl::Config(any<bool>());
  (void)tl::Config(any<double>());
  (void)tl::Config(any<const char *>());
  (void)tl::Config(any<std::string_view>());
  (void)tl::Config(any<std::string>());
  (void)tl::Config(any<tl::DType>());
  (void)tl::Config(any<const tl::Shape &>());
  (void)tl::Config(any<std::vector<tl::Config>>());
  (void)tl::Config(any<const tl::Config &>());
  (void)tl::Config(any<tl::Config &&>());
  take<tl::Config &>(any<tl::Config&>().operator=(any<const tl::Config &>()));
  take<tl::Config &>(any<tl::Config&>().operator=(any<tl::Config &&>()));
  take<tl::Config>(any<tl::Config&>().object());
  take<tl::Config>(any<tl::Config&>().object(any<std::initializer_list<tl::Config::Entry>>()));
  take<tl::Config>(any<tl::Config&>().list());
  take<tl::Config>(any<tl::Config&>().list(any<std::initializer_list<tl::Config>>()));
  take<tl::Config::Kind>(any<const tl::Config&>().kind());
  take<bool>(any<const tl::Config&>().is_null());
  take<bool>(any<const tl::Config&>().is_number());
  take<bool>(any<const tl::Config&>().is_string());
  take<bool>(any<const tl::Config&>().is_list());
  take<bool>(any<const tl::Config&>().is_object());
  take<bool>(any<const tl::Config&>().as_bool());
  take<std::int64_t>(any<const tl::Config&>().as_integer());
  take<double>(any<const tl::Config&>().as_real());
  take<const std::string &>(any<const tl::Config&>().as_string());
  take<tl::Shape>(any<const tl::Config&>().as_shape());
  take<const std::vector<tl::Config> &>(any<const tl::Config&>().as_list());
  take<std::vector<tl::Config> &>(any<tl::Config&>().as_list());
  take<const std::vector<tl::Config::Entry> &>(any<const tl::Config&>().as_object());
  take<const tl::Config *>(any<const tl::Config&>().find(any<std::string_view>()));
  take<tl::Config *>(any<tl::Config&>().find(any<std::string_view>()));
  take<const tl::Config &>(any<const tl::Config&>().at(any<std::string_view>()));
  take<tl::Config &>(any<tl::Config&>().set(any<std::string_view>(), any<tl::Config>()));
  take<bool>(any<tl::Config&>().erase(any<std::string_view>()));
  take<bool>(any<const tl::Config&>().operator==(any<const tl::Config &>()));
}
void use_52() {
  (void)sizeof(tl::Config::Entry);
  (void)tl::Config::Entry{.key = any<std::string>(), .value = any<tl::Config>()};
}
void use_53() { take<std::string>(tl::to_string(any<const tl::Config &>())); }
void use_54() { using tl::FunctionRef; }
void use_55() {
  (void)sizeof(tl::IndexRange);
  (void)tl::IndexRange{.begin = any<std::int64_t>(), .end = any<std::int64_t>()};
  take<std::int64_t>(any<const tl::IndexRange&>().size());
}
void use_56() {
  take<tl::IndexRange>(tl::shard_range(any<std::int64_t>(), any<int>(), any<int>()));
  take<tl::IndexRange>(tl::shard_range(any<std::int64_t>(), any<int>(), any<int>(), any<std::int64_t>()));
}
void use_57() {
  (void)sizeof(tl::Workers);
  (void)tl::Workers();
  (void)tl::Workers(any<int>());
  take<int>(any<const tl::Workers&>().count());
  take<int>(any<const tl::Workers&>().shards_for(any<double>(), any<std::int64_t>()));
  (void)any<const tl::Workers&>().run(any<int>(), any<tl::FunctionRef<void (int)>>());
  (void)any<const tl::Workers&>().for_ranges(any<std::int64_t>(), any<double>(), any<tl::FunctionRef<void (tl::IndexRange)>>());
  (void)any<const tl::Workers&>().for_ranges(any<std::int64_t>(), any<double>(), any<tl::FunctionRef<void (tl::IndexRange)>>(), any<std::int64_t>());
}
void use_58() { (void)sizeof(tl::SpecSpan*); }
void use_59() { (void)sizeof(tl::SpecList*); }
void use_60() {
  (void)sizeof(tl::OpTraits);
  (void)tl::OpTraits{.strided_inputs = any<bool>(), .stateful = any<bool>(), .checks_values = any<bool>(), .no_gradient = any<bool>()};
}
void use_61() {
  (void)sizeof(tl::Cost);
  (void)tl::Cost{.float_ops = any<std::int64_t>()};
}
void use_62() {
  (void)sizeof(tl::Layout);
  (void)tl::Layout{.offset = any<std::int64_t>(), .strides = any<tl::Shape>()};
}
void use_63() {
  (void)sizeof(tl::BatchSplit);
  (void)tl::BatchSplit{.input_axes = any<std::vector<int>>(), .summed_outputs = any<std::vector<std::size_t>>()};
  { (void)tl::BatchSplit::whole; }
}
void use_64() { (void)sizeof(tl::BatchSplits*); }
void use_65() {
  (void)sizeof(tl::KernelCall);
  (void)tl::KernelCall{.inputs = any<std::span<const tl::TensorView>>(), .outputs = any<std::span<const tl::OutputView>>(), .scratch = any<std::byte *>(), .workers = any<tl::Workers>()};
  take<const tl::TensorView &>(any<const tl::KernelCall&>().input());
  take<const tl::TensorView &>(any<const tl::KernelCall&>().input(any<std::size_t>()));
  take<const tl::OutputView &>(any<const tl::KernelCall&>().output());
  take<const tl::OutputView &>(any<const tl::KernelCall&>().output(any<std::size_t>()));
}
void use_66() {
  (void)sizeof(tl::Backward);
  (void)tl::Backward{.inputs = any<tl::TensorSpan>(), .outputs = any<tl::TensorSpan>(), .gradients = any<tl::TensorSpan>(), .needed = any<std::span<const unsigned char>>()};
  take<const tl::Tensor &>(any<const tl::Backward&>().input());
  take<const tl::Tensor &>(any<const tl::Backward&>().input(any<std::size_t>()));
  take<const tl::Tensor &>(any<const tl::Backward&>().output());
  take<const tl::Tensor &>(any<const tl::Backward&>().output(any<std::size_t>()));
  take<const tl::Tensor &>(any<const tl::Backward&>().gradient());
  take<const tl::Tensor &>(any<const tl::Backward&>().gradient(any<std::size_t>()));
  take<bool>(any<const tl::Backward&>().needs(any<std::size_t>()));
}
void use_67() { using tl::apply; }
void use_68() {
  (void)sizeof(tl::TensorBuilder);
  (void)tl::TensorBuilder(any<const tl::Shape &>());
  (void)tl::TensorBuilder(any<const tl::Shape &>(), any<tl::DType>());
  (void)tl::TensorBuilder(any<tl::TensorBuilder &&>());
  take<tl::TensorBuilder &>(any<tl::TensorBuilder&>().operator=(any<tl::TensorBuilder &&>()));
  take<std::span<std::byte>>(any<tl::TensorBuilder&>().bytes());
  take<tl::OutputView>(any<tl::TensorBuilder&>().view());
  take<tl::Tensor>(any<tl::TensorBuilder&&>().build());
}
void use_69() { using tl::tensor; }
void use_70() { using tl::scalar; }
void use_71() { using tl::borrow; }
void use_72() {
  take<tl::Tensor>(tl::borrow(any<const tl::TensorView &>()));
  take<tl::Tensor>(tl::borrow(any<const tl::TensorView &>(), any<std::shared_ptr<const void>>()));
}
void use_73() {
  take<tl::Tensor>(tl::full(any<const tl::Shape &>(), any<double>()));
  take<tl::Tensor>(tl::full(any<const tl::Shape &>(), any<double>(), any<tl::DType>()));
}
void use_74() {
  take<tl::Tensor>(tl::zeros(any<const tl::Shape &>()));
  take<tl::Tensor>(tl::zeros(any<const tl::Shape &>(), any<tl::DType>()));
}
void use_75() {
  take<tl::Tensor>(tl::ones(any<const tl::Shape &>()));
  take<tl::Tensor>(tl::ones(any<const tl::Shape &>(), any<tl::DType>()));
}
void use_76() { take<tl::Tensor>(tl::zeros_like(any<const tl::Tensor &>())); }
void use_77() { take<tl::Tensor>(tl::ones_like(any<const tl::Tensor &>())); }
void use_78() {
  take<tl::Tensor>(tl::arange(any<double>(), any<double>()));
  take<tl::Tensor>(tl::arange(any<double>(), any<double>(), any<double>(), any<tl::DType>()));
}
void use_79() { using tl::arange; }
void use_80() {
  take<tl::Tensor>(tl::arange(any<std::int64_t>()));
  take<tl::Tensor>(tl::arange(any<std::int64_t>(), any<tl::DType>()));
}
void use_81() {
  take<tl::Tensor>(tl::eye(any<std::int64_t>(), any<std::int64_t>()));
  take<tl::Tensor>(tl::eye(any<std::int64_t>(), any<std::int64_t>(), any<tl::DType>()));
}
void use_82() {
  (void)sizeof(tl::HostExecutor);
  (void)any<tl::HostExecutor&>().run(any<int>(), any<tl::FunctionRef<void (int)>>());
  struct Derived : tl::HostExecutor {
    void run(int, tl::FunctionRef<void (int)>) noexcept override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_83() { (void)tl::set_executor(any<tl::HostExecutor *>()); }
void use_84() {
  (void)sizeof(tl::HostAllocator);
  take<void *>(any<tl::HostAllocator&>().allocate(any<std::size_t>(), any<std::size_t>()));
  (void)any<tl::HostAllocator&>().deallocate(any<void *>(), any<std::size_t>(), any<std::size_t>());
  struct Derived : tl::HostAllocator {
    void * allocate(std::size_t, std::size_t) noexcept override { std::abort(); }
    void deallocate(void *, std::size_t, std::size_t) noexcept override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_85() { (void)tl::set_allocator(any<tl::HostAllocator *>()); }
void use_86() {
  (void)sizeof(tl::LogSink);
  (void)any<tl::LogSink&>().write(any<std::string_view>());
  struct Derived : tl::LogSink {
    void write(std::string_view) override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_87() { (void)tl::set_log_sink(any<tl::LogSink *>()); }
void use_88() { take<tl::LogSink *>(tl::log_sink()); }
void use_89() { (void)tl::write_log(any<std::string_view>()); }
void use_90() { (void)tl::stop_blas_threads(); }
void use_91() { take<int>(tl::num_threads()); }
void use_92() { (void)tl::set_num_threads(any<int>()); }
void use_93() {
  (void)tl::Kernels::tuned;
  (void)tl::Kernels::reference;
}
void use_94() { take<tl::Kernels>(tl::active_kernels()); }
void use_95() { (void)tl::set_kernels(any<tl::Kernels>()); }
void use_96() { take<std::vector<std::string>>(tl::instruction_sets()); }
void use_97() { take<std::string>(tl::instruction_set()); }
void use_98() { (void)tl::set_instruction_set(any<std::string_view>()); }
void use_99() {
  (void)sizeof(tl::Example);
  (void)tl::Example{.inputs = any<std::vector<tl::Tensor>>(), .targets = any<std::vector<tl::Tensor>>(), .sample_weights = any<std::vector<tl::Tensor>>()};
  take<const tl::Tensor &>(any<const tl::Example&>().input());
  take<const tl::Tensor &>(any<const tl::Example&>().input(any<std::size_t>()));
  take<const tl::Tensor &>(any<const tl::Example&>().target());
  take<const tl::Tensor &>(any<const tl::Example&>().target(any<std::size_t>()));
}
void use_100() {
  (void)sizeof(tl::ShuffleOptions);
  (void)tl::ShuffleOptions{.seed = any<std::optional<std::int64_t>>(), .reshuffle_each_iteration = any<bool>()};
}
void use_101() {
  (void)sizeof(tl::BatchOptions);
  (void)tl::BatchOptions{.drop_remainder = any<bool>()};
}
void use_102() {
  (void)sizeof(tl::Dataset);
  { (void)tl::Dataset::infinite; }
  { (void)tl::Dataset::unknown; }
  { (void)sizeof(tl::Dataset::Generator*); }
  { (void)sizeof(tl::Dataset::End); }
  (void)tl::Dataset();
  take<bool>(any<const tl::Dataset&>().defined());
  take<tl::Dataset>(any<tl::Dataset&>().from_tensor_slices(any<tl::TensorSpan>()));
  take<tl::Dataset>(any<tl::Dataset&>().from_tensor_slices(any<tl::TensorSpan>(), any<tl::TensorSpan>(), any<tl::TensorSpan>()));
  take<tl::Dataset>(any<tl::Dataset&>().from_generator(any<std::function<std::function<bool (tl::Example &)> (std::int64_t)>>()));
  take<tl::Dataset>(any<tl::Dataset&>().from_generator(any<std::function<std::function<bool (tl::Example &)> (std::int64_t)>>(), any<std::int64_t>()));
  take<tl::Dataset>(any<tl::Dataset&>().from_function(any<std::int64_t>(), any<std::function<tl::Example (std::int64_t)>>()));
  take<tl::Dataset>(any<tl::Dataset&>().range(any<std::int64_t>()));
  take<tl::Dataset>(any<tl::Dataset&>().zip(any<const tl::Dataset::Parts &>()));
  take<tl::Dataset>(any<tl::Dataset&>().zip(any<const tl::Dataset &>(), any<const tl::Dataset &>()));
  take<tl::Dataset>(any<const tl::Dataset&>().map(any<std::function<tl::Example (tl::Example)>>()));
  take<tl::Dataset>(any<const tl::Dataset&>().filter(any<std::function<bool (const tl::Example &)>>()));
  take<tl::Dataset>(any<const tl::Dataset&>().shuffle(any<std::int64_t>()));
  take<tl::Dataset>(any<const tl::Dataset&>().shuffle(any<std::int64_t>(), any<const tl::ShuffleOptions &>()));
  take<tl::Dataset>(any<const tl::Dataset&>().batch(any<std::int64_t>()));
  take<tl::Dataset>(any<const tl::Dataset&>().batch(any<std::int64_t>(), any<const tl::BatchOptions &>()));
  take<tl::Dataset>(any<const tl::Dataset&>().unbatch());
  take<tl::Dataset>(any<const tl::Dataset&>().repeat());
  take<tl::Dataset>(any<const tl::Dataset&>().repeat(any<std::int64_t>()));
  take<tl::Dataset>(any<const tl::Dataset&>().take(any<std::int64_t>()));
  take<tl::Dataset>(any<const tl::Dataset&>().skip(any<std::int64_t>()));
  take<tl::Dataset>(any<const tl::Dataset&>().shard(any<std::int64_t>(), any<std::int64_t>()));
  take<tl::Dataset>(any<const tl::Dataset&>().prefetch());
  take<tl::Dataset>(any<const tl::Dataset&>().prefetch(any<std::int64_t>()));
  take<std::int64_t>(any<const tl::Dataset&>().cardinality());
  take<tl::Dataset::Pass>(any<const tl::Dataset&>().pass(any<std::int64_t>()));
  take<tl::Dataset::Iterator>(any<const tl::Dataset&>().begin());
  take<tl::Dataset::End>(any<tl::Dataset&>().end());
}
void use_103() {
  (void)sizeof(tl::Dataset::Parts);
  (void)tl::Dataset::Parts{.inputs = any<std::vector<tl::Dataset>>(), .targets = any<std::vector<tl::Dataset>>(), .sample_weights = any<std::vector<tl::Dataset>>(), .shortest = any<bool>()};
}
void use_104() {
  (void)sizeof(tl::Dataset::Pass);
  (void)tl::Dataset::Pass();
  take<bool>(any<const tl::Dataset::Pass&>().next(any<tl::Example &>()));
  take<tl::Dataset::Iterator>(any<const tl::Dataset::Pass&>().begin());
  take<tl::Dataset::End>(any<tl::Dataset::Pass&>().end());
}
void use_105() {
  (void)sizeof(tl::Dataset::Iterator);
  (void)tl::Dataset::Iterator(any<tl::Dataset::Pass>());
  take<const tl::Example &>(any<const tl::Dataset::Iterator&>().operator*());
  take<const tl::Example *>(any<const tl::Dataset::Iterator&>().operator->());
  take<tl::Dataset::Iterator &>(any<tl::Dataset::Iterator&>().operator++());
  take<bool>(any<const tl::Dataset::Iterator&>().operator==(any<tl::Dataset::End>()));
}
void use_106() {
  (void)sizeof(tl::TensorArray);
  (void)tl::TensorArray(any<std::int64_t>(), any<const tl::Shape &>());
  (void)tl::TensorArray(any<std::int64_t>(), any<const tl::Shape &>(), any<tl::DType>());
  take<tl::TensorArray>(any<tl::TensorArray&>().unstack(any<const tl::Tensor &>()));
  take<tl::TensorArray>(any<tl::TensorArray&>().unstack(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
  take<std::int64_t>(any<const tl::TensorArray&>().capacity());
  take<const tl::TensorSpec &>(any<const tl::TensorArray&>().element_spec());
  take<tl::TensorArray &>(any<tl::TensorArray&>().write(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::TensorArray &>(any<tl::TensorArray&>().write(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
  take<tl::TensorArray &>(any<tl::TensorArray&>().write(any<std::int64_t>(), any<const tl::Tensor &>()));
  take<tl::TensorArray &>(any<tl::TensorArray&>().write(any<std::int64_t>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
  take<tl::Tensor>(any<const tl::TensorArray&>().read(any<const tl::Tensor &>()));
  take<tl::Tensor>(any<const tl::TensorArray&>().read(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
  take<tl::Tensor>(any<const tl::TensorArray&>().read(any<std::int64_t>()));
  take<tl::Tensor>(any<const tl::TensorArray&>().read(any<std::int64_t>(), any<const tl::CallSite &>()));
  take<tl::Tensor>(any<const tl::TensorArray&>().stack());
  take<tl::Tensor>(any<const tl::TensorArray&>().stack(any<const tl::CallSite &>()));
}
void use_107() {
  (void)sizeof(tl::WhileOptions);
  (void)tl::WhileOptions{.maximum_iterations = any<std::optional<std::int64_t>>()};
}
void use_108() {
  (void)sizeof(tl::ScanOptions);
  (void)tl::ScanOptions{.length = any<std::optional<std::int64_t>>(), .reverse = any<bool>()};
}
void use_109() { using tl::cond; }
void use_110() { using tl::while_loop; }
void use_111() { using tl::scan; }
void use_112() { using tl::map; }
void use_113() {
  (void)sizeof(tl::SourceFrame);
  (void)tl::SourceFrame{.file = any<std::string>(), .function = any<std::string>(), .line = any<int>(), .gradient = any<bool>()};
  take<bool>(operator==(any<const tl::SourceFrame &>(), any<const tl::SourceFrame &>()));
}
void use_114() {
  (void)tl::NodeKind::op;
  (void)tl::NodeKind::variable;
  (void)tl::NodeKind::constant;
  (void)tl::NodeKind::input;
  (void)tl::NodeKind::region;
}
void use_115() {
  (void)sizeof(tl::NodeInfo);
  (void)tl::NodeInfo{.name = any<std::string>(), .op_type = any<std::string>(), .kind = any<tl::NodeKind>(), .inputs = any<std::vector<std::string>>(), .input_specs = any<std::vector<tl::TensorSpec>>(), .output_specs = any<std::vector<tl::TensorSpec>>(), .attributes = any<tl::Config>(), .frames = any<std::vector<tl::SourceFrame>>(), .float_ops = any<std::optional<std::int64_t>>(), .trainable = any<bool>(), .variable = any<std::weak_ptr<const void>>()};
}
void use_116() {
  (void)sizeof(tl::Execution);
  (void)tl::Execution{.node = any<std::shared_ptr<const tl::NodeInfo>>(), .fused_into = any<std::shared_ptr<const tl::NodeInfo>>(), .thread = any<unsigned int>(), .start = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .duration = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .requested_bytes = any<std::int64_t>(), .peak_bytes = any<std::int64_t>(), .residual_bytes = any<std::int64_t>(), .output_bytes = any<std::int64_t>(), .heap_allocations = any<std::int64_t>(), .enclosed = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .gpu = any<int>(), .accelerator_start = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .accelerator_duration = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>()};
}
void use_117() {
  (void)sizeof(tl::MemoryEvent);
  (void)tl::MemoryEvent{.node = any<std::shared_ptr<const tl::NodeInfo>>(), .time = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .bytes = any<std::int64_t>(), .block = any<std::size_t>(), .existing = any<bool>()};
}
void use_118() {
  (void)sizeof(tl::Trace);
  (void)tl::Trace{.executions = any<std::vector<tl::Execution>>(), .arena_bytes = any<std::int64_t>(), .memory = any<std::vector<tl::MemoryEvent>>(), .live_bytes_before = any<std::int64_t>(), .heap_allocations = any<std::int64_t>()};
}
void use_119() {
  (void)sizeof(tl::TraceRecorder);
  (void)tl::TraceRecorder();
  take<tl::Trace>(any<tl::TraceRecorder&>().finish());
}
void use_120() {
  (void)sizeof(tl::Passes);
  (void)tl::Passes{.dead_code = any<bool>(), .epilogues = any<bool>(), .elementwise_fusion = any<bool>(), .weight_packing = any<bool>(), .batch_norm_folding = any<bool>(), .common_subexpressions = any<bool>(), .constant_folding = any<bool>(), .loop_hoisting = any<bool>(), .loop_batching = any<bool>(), .loop_threading = any<bool>(), .batch_tiling = any<bool>()};
  take<tl::Passes>(any<tl::Passes&>().unfused());
}
void use_121() {
  (void)sizeof(tl::FunctionOptions);
  (void)tl::FunctionOptions{.passes = any<tl::Passes>(), .cache_size = any<std::int64_t>()};
}
void use_122() {
  (void)sizeof(tl::GraphFunction);
  { (void)sizeof(tl::GraphFunction::Body*); }
  { (void)sizeof(tl::GraphFunction::Results); }
  (void)tl::GraphFunction();
  (void)tl::GraphFunction(any<std::function<std::vector<tl::Tensor> (tl::TensorSpan)>>());
  (void)tl::GraphFunction(any<std::function<std::vector<tl::Tensor> (tl::TensorSpan)>>(), any<const tl::FunctionOptions &>());
  take<bool>(any<const tl::GraphFunction&>().defined());
  take<tl::GraphFunction::Results>(any<const tl::GraphFunction&>().run(any<tl::TensorSpan>()));
  take<tl::GraphFunction::Results>(any<const tl::GraphFunction&>().run(any<tl::TensorSpan>(), any<std::span<const int>>()));
  take<std::vector<std::shared_ptr<const tl::NodeInfo>>>(any<const tl::GraphFunction&>().nodes(any<std::span<const tl::TensorSpec>>()));
  take<std::int64_t>(any<const tl::GraphFunction&>().trace_count());
}
void use_123() { using tl::Function; }
void use_124() { using tl::function; }
void use_125() {
  (void)sizeof(tl::Operand);
  (void)tl::Operand(any<tl::Tensor>());
  (void)tl::Operand(any<tl::Tensor>(), any<tl::SourceLocation>());
  (void)tl::Operand(any<const tl::Variable &>());
  (void)tl::Operand(any<const tl::Variable &>(), any<tl::SourceLocation>());
  take<tl::DType>(any<const tl::Operand&>().promoted_with(any<tl::DType>()));
  take<tl::Tensor>(any<const tl::Operand&>().as(any<tl::DType>()));
  take<tl::Tensor>(any<const tl::Operand&>().as(any<tl::DType>(), any<const tl::CallSite &>()));
  take<bool>(any<const tl::Operand&>().is_number());
  take<tl::SourceLocation>(any<const tl::Operand&>().location());
}
void use_126() {
  (void)sizeof(tl::LoopRange);
  { (void)sizeof(tl::LoopRange::Iterator); take<const tl::Tensor &>(any<const tl::LoopRange::Iterator&>().operator*()); take<tl::LoopRange::Iterator &>(any<tl::LoopRange::Iterator&>().operator++()); take<bool>(any<const tl::LoopRange::Iterator&>().operator==(any<std::default_sentinel_t>())); }
  take<tl::LoopRange::Iterator>(any<tl::LoopRange&>().begin());
  take<std::default_sentinel_t>(any<tl::LoopRange&>().end());
}
void use_127() { using tl::loop; }
void use_128() {
  (void)tl::break_if(any<const tl::Tensor &>());
  (void)tl::break_if(any<const tl::Tensor &>(), any<const tl::CallSite &>());
}
void use_129() { using tl::OptionCodec; }
void use_130() { (void)sizeof(tl::OptionNames*); }
void use_131() {
  (void)sizeof(tl::OptionVisitor);
  { (void)sizeof(tl::OptionVisitor::Describe*); }
  (void)any<tl::OptionVisitor&>().fixed(any<std::string_view>(), any<const tl::Config &>());
  (void)any<tl::OptionVisitor&>().assumed(any<std::string_view>(), any<const tl::Config &>());
  (void)any<tl::OptionVisitor&>().ignored(any<std::string_view>());
  take<bool>(any<const tl::OptionVisitor&>().reading());
  take<bool>(any<const tl::OptionVisitor&>().writing());
  take<tl::Config>(any<tl::OptionVisitor&>().write(any<tl::FunctionRef<void (tl::OptionVisitor &)>>()));
  (void)any<tl::OptionVisitor&>().read(any<std::string_view>(), any<const tl::Config &>(), any<tl::FunctionRef<void (tl::OptionVisitor &)>>());
  (void)any<tl::OptionVisitor&>().clone_layers(any<tl::FunctionRef<void (tl::OptionVisitor &)>>());
}
void use_132() { using tl::write_options; }
void use_133() { using tl::read_options; }
void use_134() { take<tl::Config>(tl::object_config(any<std::string_view>(), any<std::string_view>(), any<tl::Config>())); }
void use_135() {
  (void)sizeof(tl::Constraint);
  take<tl::Tensor>(any<const tl::Constraint&>().operator()(any<const tl::Tensor &>()));
}
void use_136() { using tl::register_constraint; }
void use_137() {
  (void)sizeof(tl::constraints::MaxNorm);
  (void)tl::constraints::MaxNorm{.max_value = any<double>(), .axis = any<tl::Axes>()};
  take<tl::Tensor>(any<const tl::constraints::MaxNorm&>().operator()(any<const tl::Tensor &>()));
  (void)any<tl::constraints::MaxNorm&>().describe(any<tl::OptionVisitor &>());
}
void use_138() {
  (void)sizeof(tl::constraints::NonNeg);
  take<tl::Tensor>(any<const tl::constraints::NonNeg&>().operator()(any<const tl::Tensor &>()));
}
void use_139() {
  (void)sizeof(tl::constraints::UnitNorm);
  (void)tl::constraints::UnitNorm{.axis = any<tl::Axes>()};
  take<tl::Tensor>(any<const tl::constraints::UnitNorm&>().operator()(any<const tl::Tensor &>()));
  (void)any<tl::constraints::UnitNorm&>().describe(any<tl::OptionVisitor &>());
}
void use_140() {
  (void)sizeof(tl::constraints::MinMaxNorm);
  (void)tl::constraints::MinMaxNorm{.min_value = any<double>(), .max_value = any<double>(), .rate = any<double>(), .axis = any<tl::Axes>()};
  take<tl::Tensor>(any<const tl::constraints::MinMaxNorm&>().operator()(any<const tl::Tensor &>()));
  (void)any<tl::constraints::MinMaxNorm&>().describe(any<tl::OptionVisitor &>());
}
void use_141() {
  (void)sizeof(tl::TensorArgument);
  (void)tl::TensorArgument{.name = any<std::string>(), .values = any<std::vector<tl::Tensor>>()};
}
void use_142() {
  (void)sizeof(tl::CallOptions);
  (void)tl::CallOptions{.training = any<std::optional<bool>>(), .losses = any<std::vector<tl::Tensor> *>(), .arguments = any<tl::Config>(), .tensors = any<std::vector<tl::TensorArgument>>()};
}
void use_143() {
  (void)sizeof(tl::CallContext);
  (void)any<tl::CallContext&>().training;
  (void)any<const tl::CallContext&>().add_loss(any<const tl::Tensor &>());
  take<const tl::Config *>(any<const tl::CallContext&>().argument(any<std::string_view>()));
  take<tl::TensorSpan>(any<const tl::CallContext&>().tensors(any<std::string_view>()));
}
void use_144() { take<tl::Tensor>(tl::mask_of(any<const tl::Tensor &>())); }
void use_145() { take<tl::Tensor>(tl::with_mask(any<const tl::Tensor &>(), any<const tl::Tensor &>())); }
void use_146() { using tl::Handle; }
void use_147() {
  (void)sizeof(tl::LayerHandle);
  (void)tl::LayerHandle();
  (void)tl::LayerHandle(any<std::shared_ptr<tl::Layer>>());
  take<bool>(any<const tl::LayerHandle&>().defined());
  take<tl::Layer *>(any<const tl::LayerHandle&>().operator->());
  take<tl::Layer &>(any<const tl::LayerHandle&>().operator*());
  take<tl::Tensor>(any<const tl::LayerHandle&>().operator()(any<tl::TensorSpan>()));
  take<tl::Tensor>(any<const tl::LayerHandle&>().operator()(any<tl::TensorSpan>(), any<const tl::CallOptions &>(), any<tl::SourceLocation>()));
  take<std::vector<tl::Tensor>>(any<const tl::LayerHandle&>().call_all(any<tl::TensorSpan>()));
  take<std::vector<tl::Tensor>>(any<const tl::LayerHandle&>().call_all(any<tl::TensorSpan>(), any<const tl::CallOptions &>(), any<tl::SourceLocation>()));
  take<tl::LayerHandle>(any<const tl::LayerHandle&>().clone());
  take<bool>(operator==(any<const tl::LayerHandle &>(), any<const tl::LayerHandle &>()));
}
void use_148() { using tl::make; }
void use_149() {
  (void)sizeof(tl::Initializer);
  take<tl::Tensor>(any<const tl::Initializer&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::Initializer&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
}
void use_150() { using tl::register_initializer; }
void use_151() {
  (void)sizeof(tl::initializers::Zeros);
  take<tl::Tensor>(any<const tl::initializers::Zeros&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::Zeros&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
}
void use_152() {
  (void)sizeof(tl::initializers::Ones);
  take<tl::Tensor>(any<const tl::initializers::Ones&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::Ones&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
}
void use_153() {
  (void)sizeof(tl::initializers::Constant);
  (void)tl::initializers::Constant{.value = any<double>(), .values = any<tl::Tensor>()};
  take<tl::Tensor>(any<const tl::initializers::Constant&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::Constant&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
  (void)any<tl::initializers::Constant&>().describe(any<tl::OptionVisitor &>());
}
void use_154() {
  (void)sizeof(tl::initializers::Identity);
  (void)tl::initializers::Identity{.gain = any<double>()};
  take<tl::Tensor>(any<const tl::initializers::Identity&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::Identity&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
  (void)any<tl::initializers::Identity&>().describe(any<tl::OptionVisitor &>());
}
void use_155() {
  (void)sizeof(tl::initializers::RandomNormal);
  (void)tl::initializers::RandomNormal{.mean = any<double>(), .stddev = any<double>(), .seed = any<std::optional<std::int64_t>>()};
  take<tl::Tensor>(any<const tl::initializers::RandomNormal&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::RandomNormal&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
  (void)any<tl::initializers::RandomNormal&>().describe(any<tl::OptionVisitor &>());
}
void use_156() {
  (void)sizeof(tl::initializers::TruncatedNormal);
  (void)tl::initializers::TruncatedNormal{.mean = any<double>(), .stddev = any<double>(), .seed = any<std::optional<std::int64_t>>()};
  take<tl::Tensor>(any<const tl::initializers::TruncatedNormal&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::TruncatedNormal&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
  (void)any<tl::initializers::TruncatedNormal&>().describe(any<tl::OptionVisitor &>());
}
void use_157() {
  (void)sizeof(tl::initializers::RandomUniform);
  (void)tl::initializers::RandomUniform{.minval = any<double>(), .maxval = any<double>(), .seed = any<std::optional<std::int64_t>>()};
  take<tl::Tensor>(any<const tl::initializers::RandomUniform&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::RandomUniform&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
  (void)any<tl::initializers::RandomUniform&>().describe(any<tl::OptionVisitor &>());
}
void use_158() {
  (void)sizeof(tl::initializers::VarianceScaling);
  (void)tl::initializers::VarianceScaling{.scale = any<double>(), .mode = any<tl::initializers::VarianceScaling::Mode>(), .distribution = any<tl::initializers::VarianceScaling::Distribution>(), .seed = any<std::optional<std::int64_t>>(), .input_axes = any<std::optional<tl::Axes>>(), .output_axes = any<std::optional<tl::Axes>>()};
  { (void)tl::initializers::VarianceScaling::Mode::fan_in; (void)tl::initializers::VarianceScaling::Mode::fan_out; (void)tl::initializers::VarianceScaling::Mode::fan_avg; }
  { (void)tl::initializers::VarianceScaling::Distribution::truncated_normal; (void)tl::initializers::VarianceScaling::Distribution::untruncated_normal; (void)tl::initializers::VarianceScaling::Distribution::uniform; }
  take<tl::Tensor>(any<const tl::initializers::VarianceScaling&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::VarianceScaling&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
  (void)any<tl::initializers::VarianceScaling&>().describe(any<tl::OptionVisitor &>());
}
void use_159() { using tl::initializers::presets::Scaled; }
void use_160() { (void)sizeof(tl::initializers::GlorotNormal*); }
void use_161() { (void)sizeof(tl::initializers::GlorotUniform*); }
void use_162() { (void)sizeof(tl::initializers::HeNormal*); }
void use_163() { (void)sizeof(tl::initializers::HeUniform*); }
void use_164() { (void)sizeof(tl::initializers::LecunNormal*); }
void use_165() { (void)sizeof(tl::initializers::LecunUniform*); }
void use_166() {
  (void)sizeof(tl::initializers::Orthogonal);
  (void)tl::initializers::Orthogonal{.gain = any<double>(), .seed = any<std::optional<std::int64_t>>()};
  take<tl::Tensor>(any<const tl::initializers::Orthogonal&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::Orthogonal&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
  (void)any<tl::initializers::Orthogonal&>().describe(any<tl::OptionVisitor &>());
}
void use_167() {
  (void)sizeof(tl::initializers::STFT);
  (void)tl::initializers::STFT{.side = any<tl::initializers::STFT::Side>(), .window = any<std::optional<tl::initializers::STFT::Window>>(), .scaling = any<std::optional<tl::initializers::STFT::Scaling>>(), .periodic = any<bool>()};
  { (void)tl::initializers::STFT::Side::real; (void)tl::initializers::STFT::Side::imag; }
  { (void)tl::initializers::STFT::Window::hann; (void)tl::initializers::STFT::Window::hamming; (void)tl::initializers::STFT::Window::blackman; (void)tl::initializers::STFT::Window::bartlett; (void)tl::initializers::STFT::Window::boxcar; }
  { (void)tl::initializers::STFT::Scaling::density; (void)tl::initializers::STFT::Scaling::spectrum; }
  take<tl::Tensor>(any<const tl::initializers::STFT&>().operator()(any<const tl::Shape &>()));
  take<tl::Tensor>(any<const tl::initializers::STFT&>().operator()(any<const tl::Shape &>(), any<tl::DType>()));
  (void)any<tl::initializers::STFT&>().describe(any<tl::OptionVisitor &>());
}
void use_168() {
  (void)sizeof(tl::Regularizer);
  take<tl::Tensor>(any<const tl::Regularizer&>().operator()(any<const tl::Tensor &>()));
}
void use_169() { using tl::register_regularizer; }
void use_170() {
  (void)sizeof(tl::regularizers::L1);
  (void)tl::regularizers::L1{.l1 = any<double>()};
  take<tl::Tensor>(any<const tl::regularizers::L1&>().operator()(any<const tl::Tensor &>()));
  (void)any<tl::regularizers::L1&>().describe(any<tl::OptionVisitor &>());
}
void use_171() {
  (void)sizeof(tl::regularizers::L2);
  (void)tl::regularizers::L2{.l2 = any<double>()};
  take<tl::Tensor>(any<const tl::regularizers::L2&>().operator()(any<const tl::Tensor &>()));
  (void)any<tl::regularizers::L2&>().describe(any<tl::OptionVisitor &>());
}
void use_172() {
  (void)sizeof(tl::regularizers::L1L2);
  (void)tl::regularizers::L1L2{.l1 = any<double>(), .l2 = any<double>()};
  take<tl::Tensor>(any<const tl::regularizers::L1L2&>().operator()(any<const tl::Tensor &>()));
  (void)any<tl::regularizers::L1L2&>().describe(any<tl::OptionVisitor &>());
}
void use_173() {
  (void)sizeof(tl::regularizers::OrthogonalRegularizer);
  (void)tl::regularizers::OrthogonalRegularizer{.factor = any<double>(), .mode = any<tl::regularizers::OrthogonalRegularizer::Mode>()};
  { (void)tl::regularizers::OrthogonalRegularizer::Mode::rows; (void)tl::regularizers::OrthogonalRegularizer::Mode::columns; }
  take<tl::Tensor>(any<const tl::regularizers::OrthogonalRegularizer&>().operator()(any<const tl::Tensor &>()));
  (void)any<tl::regularizers::OrthogonalRegularizer&>().describe(any<tl::OptionVisitor &>());
}
void use_174() { (void)tl::set_seed(any<std::int64_t>()); }
void use_175() {
  (void)sizeof(tl::Seed);
  (void)tl::Seed{.value = any<std::int64_t>()};
}
void use_176() {
  (void)sizeof(tl::SeedGenerator);
  (void)tl::SeedGenerator();
  (void)tl::SeedGenerator(any<std::optional<std::int64_t>>(), any<const std::string &>());
  (void)tl::SeedGenerator(any<tl::Seed>());
  (void)tl::SeedGenerator(any<tl::Variable>());
  take<const tl::Variable &>(any<const tl::SeedGenerator&>().state());
}
void use_177() {
  (void)sizeof(tl::RandomSource);
  (void)tl::RandomSource();
  (void)tl::RandomSource(any<tl::Seed>());
  (void)tl::RandomSource(any<std::int64_t>());
  (void)tl::RandomSource(any<std::optional<std::int64_t>>());
  (void)tl::RandomSource(any<const tl::SeedGenerator &>());
  take<tl::Tensor>(any<const tl::RandomSource&>().next_key());
  take<tl::Tensor>(any<const tl::RandomSource&>().next_key(any<const tl::CallSite &>()));
}
void use_178() {
  (void)sizeof(tl::random::UniformOptions);
  (void)tl::random::UniformOptions{.minval = any<double>(), .maxval = any<double>(), .dtype = any<tl::DType>(), .seed = any<tl::RandomSource>()};
}
void use_179() {
  (void)sizeof(tl::random::NormalOptions);
  (void)tl::random::NormalOptions{.mean = any<double>(), .stddev = any<double>(), .dtype = any<tl::DType>(), .seed = any<tl::RandomSource>()};
}
void use_180() {
  (void)sizeof(tl::random::IntegerOptions);
  (void)tl::random::IntegerOptions{.dtype = any<tl::DType>(), .seed = any<tl::RandomSource>()};
}
void use_181() {
  (void)sizeof(tl::random::BernoulliOptions);
  (void)tl::random::BernoulliOptions{.probability = any<double>(), .dtype = any<tl::DType>(), .seed = any<tl::RandomSource>()};
}
void use_182() {
  take<tl::Tensor>(tl::random::uniform(any<const tl::Shape &>()));
  take<tl::Tensor>(tl::random::uniform(any<const tl::Shape &>(), any<const tl::random::UniformOptions &>(), any<const tl::CallSite &>()));
}
void use_183() {
  take<tl::Tensor>(tl::random::normal(any<const tl::Shape &>()));
  take<tl::Tensor>(tl::random::normal(any<const tl::Shape &>(), any<const tl::random::NormalOptions &>(), any<const tl::CallSite &>()));
}
void use_184() {
  take<tl::Tensor>(tl::random::truncated_normal(any<const tl::Shape &>()));
  take<tl::Tensor>(tl::random::truncated_normal(any<const tl::Shape &>(), any<const tl::random::NormalOptions &>(), any<const tl::CallSite &>()));
}
void use_185() {
  take<tl::Tensor>(tl::random::integers(any<const tl::Shape &>(), any<std::int64_t>(), any<std::int64_t>()));
  take<tl::Tensor>(tl::random::integers(any<const tl::Shape &>(), any<std::int64_t>(), any<std::int64_t>(), any<const tl::random::IntegerOptions &>(), any<const tl::CallSite &>()));
}
void use_186() {
  take<tl::Tensor>(tl::random::bernoulli(any<const tl::Shape &>()));
  take<tl::Tensor>(tl::random::bernoulli(any<const tl::Shape &>(), any<const tl::random::BernoulliOptions &>(), any<const tl::CallSite &>()));
}
void use_187() {
  take<tl::Tensor>(tl::random::permutation(any<std::int64_t>()));
  take<tl::Tensor>(tl::random::permutation(any<std::int64_t>(), any<const tl::random::IntegerOptions &>(), any<const tl::CallSite &>()));
}
void use_188() { take<std::int64_t>(tl::random::make_seed()); }
void use_189() {
  (void)sizeof(tl::DropoutOptions);
  (void)tl::DropoutOptions{.rate = any<double>(), .noise_shape = any<std::optional<tl::Shape>>(), .seed = any<tl::RandomSource>()};
}
void use_190() {
  take<tl::Tensor>(tl::dropout(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::dropout(any<const tl::Tensor &>(), any<const tl::DropoutOptions &>(), any<const tl::CallSite &>()));
}
void use_191() { (void)sizeof(tl::Shapes*); }
void use_192() { (void)sizeof(tl::TensorSpecs*); }
void use_193() {
  (void)sizeof(tl::WeightOptions);
  (void)tl::WeightOptions{.regularizer = any<tl::Regularizer>(), .constraint = any<tl::Constraint>(), .trainable = any<bool>(), .dtype = any<std::optional<tl::DType>>()};
}
void use_194() {
  (void)sizeof(tl::Sublayer);
  (void)tl::Sublayer{.layer = any<tl::LayerHandle>(), .attribute = any<std::string>(), .listed = any<bool>()};
}
void use_195() {
  (void)sizeof(tl::Layer);
  { (void)sizeof(tl::Layer::HandleBase*); }
  take<const std::string &>(any<const tl::Layer&>().name());
  (void)any<tl::Layer&>().set_name(any<std::string_view>());
  take<std::string>(any<const tl::Layer&>().class_name());
  take<tl::Config>(any<const tl::Layer&>().config());
  take<tl::DType>(any<const tl::Layer&>().dtype());
  (void)any<tl::Layer&>().set_dtype(any<tl::DType>());
  take<bool>(any<const tl::Layer&>().built());
  take<const std::vector<tl::Shape> &>(any<const tl::Layer&>().build_shapes());
  take<std::vector<tl::TensorSpec>>(any<tl::Layer&>().output_specs(any<const std::vector<tl::TensorSpec> &>()));
  take<std::vector<tl::TensorSpec>>(any<tl::Layer&>().output_specs(any<const std::vector<tl::TensorSpec> &>(), any<const tl::CallOptions &>()));
  take<bool>(any<const tl::Layer&>().trainable());
  (void)any<tl::Layer&>().set_trainable(any<bool>());
  take<std::vector<tl::Variable>>(any<const tl::Layer&>().weights());
  take<std::vector<tl::Variable>>(any<const tl::Layer&>().trainable_weights());
  take<std::vector<tl::Variable>>(any<const tl::Layer&>().non_trainable_weights());
  take<std::vector<tl::Variable>>(any<const tl::Layer&>().own_weights());
  take<std::vector<tl::Variable>>(any<const tl::Layer&>().state_variables());
  take<std::int64_t>(any<const tl::Layer&>().count_params());
  take<std::vector<tl::Tensor>>(any<const tl::Layer&>().get_weights());
  (void)any<tl::Layer&>().set_weights(any<tl::TensorSpan>());
  take<std::vector<tl::Tensor>>(any<const tl::Layer&>().weight_penalties());
  (void)any<const tl::Layer&>().apply_constraints();
  take<const tl::Regularizer &>(any<const tl::Layer&>().activity_regularizer());
  (void)any<tl::Layer&>().set_activity_regularizer(any<tl::Regularizer>());
  take<bool>(any<const tl::Layer&>().penalizes_frozen_weights());
  (void)any<tl::Layer&>().set_penalizes_frozen_weights(any<bool>());
  take<const std::vector<tl::Sublayer> &>(any<const tl::Layer&>().sublayers());
  take<std::vector<tl::LayerHandle>>(any<const tl::Layer&>().nested_layers());
  take<tl::Tensor>(any<const tl::Layer&>().input());
  take<tl::Tensor>(any<const tl::Layer&>().input(any<std::size_t>()));
  take<tl::Tensor>(any<const tl::Layer&>().output());
  take<tl::Tensor>(any<const tl::Layer&>().output(any<std::size_t>()));
  take<std::vector<tl::Tensor>>(any<const tl::Layer&>().inputs());
  take<std::vector<tl::Tensor>>(any<const tl::Layer&>().inputs(any<std::size_t>()));
  take<std::vector<tl::Tensor>>(any<const tl::Layer&>().outputs());
  take<std::vector<tl::Tensor>>(any<const tl::Layer&>().outputs(any<std::size_t>()));
  struct Derived : tl::Layer {
    std::string class_name() const override { std::abort(); }
    tl::Config config() const override { std::abort(); }
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void build_all(const std::vector<tl::Shape> &) override { std::abort(); }
    std::vector<tl::Tensor> call_all(tl::TensorSpan, const tl::CallContext &) const override { std::abort(); }
    std::vector<tl::TensorSpec> infer_outputs(const std::vector<tl::TensorSpec> &, const tl::CallOptions &) override { std::abort(); }
    void use_protected() {
      (void)build(any<const tl::Shape &>());
      take<tl::Tensor>(call(any<const tl::Tensor &>(), any<const tl::CallContext &>()));
      (void)build_all(any<const std::vector<tl::Shape> &>());
      take<std::vector<tl::Tensor>>(call_all(any<tl::TensorSpan>(), any<const tl::CallContext &>()));
      take<std::vector<tl::TensorSpec>>(infer_outputs(any<const std::vector<tl::TensorSpec> &>(), any<const tl::CallOptions &>()));
      take<tl::Variable>(add_weight(any<std::string_view>(), any<const tl::Shape &>()));
      take<tl::Variable>(add_weight(any<std::string_view>(), any<const tl::Shape &>(), any<const tl::Initializer &>(), any<const tl::WeightOptions &>()));
      take<tl::Variable>(add_weight(any<const tl::Variable &>()));
      take<tl::Variable>(add_weight(any<const tl::Variable &>(), any<const tl::WeightOptions &>()));
      take<tl::Variable>(add_state(any<std::string_view>(), any<const tl::Tensor &>()));
      take<tl::SeedGenerator>(add_seed_generator());
      take<tl::SeedGenerator>(add_seed_generator(any<std::optional<std::int64_t>>()));
      (void)require_rank(any<const tl::Shape &>(), any<int>());
      (void)require_rank(any<const tl::Shape &>(), any<int>(), any<std::size_t>());
      (void)require_min_rank(any<const tl::Shape &>(), any<int>());
      (void)require_min_rank(any<const tl::Shape &>(), any<int>(), any<std::size_t>());
      take<std::int64_t>(require_axis(any<const tl::Shape &>(), any<int>()));
      take<std::int64_t>(require_axis(any<const tl::Shape &>(), any<int>(), any<std::size_t>()));
      (void)require_option(any<bool>(), any<std::string_view>(), any<std::string_view>(), any<const tl::Config &>());
      (void)set_supports_masking(any<bool>());
      (void)set_autocast(any<bool>());
    }
  };
  any<Derived&>().use_protected();
}
void use_196() { (void)tl::reset_layer_names(); }
void use_197() {
  (void)sizeof(tl::SkipInitializers);
  (void)tl::SkipInitializers();
}
void use_198() {
  (void)tl::Activation::linear;
  (void)tl::Activation::celu;
  (void)tl::Activation::elu;
  (void)tl::Activation::exponential;
  (void)tl::Activation::gelu;
  (void)tl::Activation::glu;
  (void)tl::Activation::hard_shrink;
  (void)tl::Activation::hard_sigmoid;
  (void)tl::Activation::hard_sigmoid_keras2;
  (void)tl::Activation::hard_silu;
  (void)tl::Activation::hard_tanh;
  (void)tl::Activation::leaky_relu;
  (void)tl::Activation::log_sigmoid;
  (void)tl::Activation::log_softmax;
  (void)tl::Activation::mish;
  (void)tl::Activation::relu;
  (void)tl::Activation::relu6;
  (void)tl::Activation::selu;
  (void)tl::Activation::sigmoid;
  (void)tl::Activation::silu;
  (void)tl::Activation::soft_shrink;
  (void)tl::Activation::softmax;
  (void)tl::Activation::softplus;
  (void)tl::Activation::softsign;
  (void)tl::Activation::sparse_plus;
  (void)tl::Activation::sparse_sigmoid;
  (void)tl::Activation::sparsemax;
  (void)tl::Activation::squareplus;
  (void)tl::Activation::tanh;
  (void)tl::Activation::tanh_shrink;
  (void)tl::Activation::hard_swish;
  (void)tl::Activation::swish;
}
void use_199() { take<std::string_view>(tl::to_string(any<tl::Activation>())); }
void use_200() { take<tl::Activation>(tl::parse_activation(any<std::string_view>())); }
void use_201() {
  take<tl::Tensor>(tl::activate(any<tl::Activation>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::activate(any<tl::Activation>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_202() {
  (void)sizeof(tl::ActivationFunction);
  (void)tl::ActivationFunction();
  (void)tl::ActivationFunction(any<tl::Activation>());
  take<tl::Tensor>(any<const tl::ActivationFunction&>().operator()(any<const tl::Tensor &>()));
  take<tl::Tensor>(any<const tl::ActivationFunction&>().operator()(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
  take<const tl::LayerHandle &>(any<const tl::ActivationFunction&>().layer());
  take<tl::Activation>(any<const tl::ActivationFunction&>().kind());
  take<bool>(operator==(any<const tl::ActivationFunction &>(), any<const tl::ActivationFunction &>()));
}
void use_203() {
  (void)sizeof(tl::layers::ActivationOptions);
  (void)tl::layers::ActivationOptions{.activation = any<tl::ActivationFunction>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ActivationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_204() {
  (void)sizeof(tl::layers::ActivationLayer);
  take<tl::Layer&>(any<tl::layers::ActivationLayer&>());
  { (void)sizeof(tl::layers::ActivationLayer::Options*); }
  (void)tl::layers::ActivationLayer(any<tl::layers::ActivationOptions>());
  take<const tl::layers::ActivationOptions &>(any<const tl::layers::ActivationLayer&>().options());
}
void use_205() { (void)sizeof(tl::layers::Activation*); }
void use_206() {
  take<tl::Tensor>(tl::abs(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::abs(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_207() {
  take<tl::Tensor>(tl::sign(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sign(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_208() {
  take<tl::Tensor>(tl::square(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::square(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_209() {
  take<tl::Tensor>(tl::floor(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::floor(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_210() {
  take<tl::Tensor>(tl::ceil(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::ceil(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_211() {
  take<tl::Tensor>(tl::trunc(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::trunc(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_212() {
  take<tl::Tensor>(tl::round(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::round(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_213() {
  take<tl::Tensor>(tl::sqrt(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sqrt(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_214() {
  take<tl::Tensor>(tl::rsqrt(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::rsqrt(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_215() {
  take<tl::Tensor>(tl::reciprocal(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::reciprocal(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_216() {
  take<tl::Tensor>(tl::exp(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::exp(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_217() {
  take<tl::Tensor>(tl::expm1(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::expm1(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_218() {
  take<tl::Tensor>(tl::log(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::log(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_219() {
  take<tl::Tensor>(tl::log1p(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::log1p(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_220() {
  take<tl::Tensor>(tl::log2(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::log2(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_221() {
  take<tl::Tensor>(tl::log10(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::log10(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_222() {
  take<tl::Tensor>(tl::logaddexp(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::logaddexp(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_223() {
  take<tl::Tensor>(tl::sin(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sin(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_224() {
  take<tl::Tensor>(tl::cos(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::cos(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_225() {
  take<tl::Tensor>(tl::tan(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::tan(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_226() {
  take<tl::Tensor>(tl::arcsin(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::arcsin(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_227() {
  take<tl::Tensor>(tl::arccos(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::arccos(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_228() {
  take<tl::Tensor>(tl::arctan(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::arctan(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_229() {
  take<tl::Tensor>(tl::arctan2(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::arctan2(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_230() {
  take<tl::Tensor>(tl::sinh(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sinh(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_231() {
  take<tl::Tensor>(tl::cosh(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::cosh(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_232() {
  take<tl::Tensor>(tl::tanh(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::tanh(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_233() {
  take<tl::Tensor>(tl::arcsinh(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::arcsinh(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_234() {
  take<tl::Tensor>(tl::arccosh(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::arccosh(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_235() {
  take<tl::Tensor>(tl::arctanh(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::arctanh(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_236() {
  take<tl::Tensor>(tl::erf(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::erf(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_237() {
  take<tl::Tensor>(tl::erfinv(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::erfinv(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_238() {
  (void)sizeof(tl::ReluOptions);
  (void)tl::ReluOptions{.negative_slope = any<double>(), .max_value = any<std::optional<double>>(), .threshold = any<double>()};
}
void use_239() {
  take<tl::Tensor>(tl::relu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::relu(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_240() {
  take<tl::Tensor>(tl::relu(any<const tl::Tensor &>(), any<const tl::ReluOptions &>()));
  take<tl::Tensor>(tl::relu(any<const tl::Tensor &>(), any<const tl::ReluOptions &>(), any<const tl::CallSite &>()));
}
void use_241() {
  take<tl::Tensor>(tl::relu6(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::relu6(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_242() {
  take<tl::Tensor>(tl::leaky_relu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::leaky_relu(any<const tl::Tensor &>(), any<double>(), any<const tl::CallSite &>()));
}
void use_243() {
  take<tl::Tensor>(tl::elu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::elu(any<const tl::Tensor &>(), any<double>(), any<const tl::CallSite &>()));
}
void use_244() {
  take<tl::Tensor>(tl::celu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::celu(any<const tl::Tensor &>(), any<double>(), any<const tl::CallSite &>()));
}
void use_245() {
  take<tl::Tensor>(tl::selu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::selu(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_246() {
  take<tl::Tensor>(tl::gelu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::gelu(any<const tl::Tensor &>(), any<bool>(), any<const tl::CallSite &>()));
}
void use_247() {
  take<tl::Tensor>(tl::silu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::silu(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_248() {
  take<tl::Tensor>(tl::mish(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::mish(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_249() {
  take<tl::Tensor>(tl::sigmoid(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sigmoid(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_250() {
  take<tl::Tensor>(tl::log_sigmoid(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::log_sigmoid(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_251() {
  take<tl::Tensor>(tl::softplus(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::softplus(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_252() {
  take<tl::Tensor>(tl::softsign(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::softsign(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_253() {
  take<tl::Tensor>(tl::squareplus(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::squareplus(any<const tl::Tensor &>(), any<double>(), any<const tl::CallSite &>()));
}
void use_254() {
  take<tl::Tensor>(tl::sparse_plus(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sparse_plus(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_255() {
  take<tl::Tensor>(tl::sparse_sigmoid(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sparse_sigmoid(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_256() {
  take<tl::Tensor>(tl::hard_sigmoid(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::hard_sigmoid(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_257() {
  take<tl::Tensor>(tl::hard_silu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::hard_silu(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_258() {
  take<tl::Tensor>(tl::hard_tanh(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::hard_tanh(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_259() {
  take<tl::Tensor>(tl::hard_shrink(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::hard_shrink(any<const tl::Tensor &>(), any<double>(), any<const tl::CallSite &>()));
}
void use_260() {
  take<tl::Tensor>(tl::soft_shrink(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::soft_shrink(any<const tl::Tensor &>(), any<double>(), any<const tl::CallSite &>()));
}
void use_261() {
  take<tl::Tensor>(tl::tanh_shrink(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::tanh_shrink(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_262() {
  take<tl::Tensor>(tl::threshold(any<const tl::Tensor &>(), any<double>(), any<double>()));
  take<tl::Tensor>(tl::threshold(any<const tl::Tensor &>(), any<double>(), any<double>(), any<const tl::CallSite &>()));
}
void use_263() {
  take<tl::Tensor>(tl::glu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::glu(any<const tl::Tensor &>(), any<int>(), any<const tl::CallSite &>()));
}
void use_264() {
  take<tl::Tensor>(tl::softmax(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::softmax(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::CallSite &>()));
}
void use_265() {
  take<tl::Tensor>(tl::log_softmax(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::log_softmax(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::CallSite &>()));
}
void use_266() {
  take<tl::Tensor>(tl::sparsemax(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sparsemax(any<const tl::Tensor &>(), any<int>(), any<const tl::CallSite &>()));
}
void use_267() {
  take<tl::Tensor>(tl::cast(any<const tl::Tensor &>(), any<tl::DType>()));
  take<tl::Tensor>(tl::cast(any<const tl::Tensor &>(), any<tl::DType>(), any<const tl::CallSite &>()));
}
void use_268() {
  take<tl::Tensor>(tl::add(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::add(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_269() {
  take<tl::Tensor>(tl::subtract(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::subtract(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_270() {
  take<tl::Tensor>(tl::multiply(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::multiply(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_271() {
  take<tl::Tensor>(tl::divide(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::divide(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_272() {
  take<tl::Tensor>(tl::divide_no_nan(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::divide_no_nan(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_273() {
  take<tl::Tensor>(tl::floor_divide(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::floor_divide(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_274() {
  take<tl::Tensor>(tl::mod(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::mod(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_275() {
  take<tl::Tensor>(tl::power(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::power(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_276() {
  take<tl::Tensor>(tl::squared_difference(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::squared_difference(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_277() {
  take<tl::Tensor>(tl::negative(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::negative(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_278() {
  take<tl::Tensor>(tl::maximum(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::maximum(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_279() {
  take<tl::Tensor>(tl::minimum(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::minimum(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_280() {
  take<tl::Tensor>(tl::clip(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::clip(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_281() { take<tl::Tensor>(tl::operator+(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_282() { take<tl::Tensor>(tl::operator-(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_283() { take<tl::Tensor>(tl::operator*(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_284() { take<tl::Tensor>(tl::operator/(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_285() { take<tl::Tensor>(tl::operator%(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_286() { take<tl::Tensor>(tl::operator-(any<const tl::Operand &>())); }
void use_287() { take<tl::Tensor &>(tl::operator+=(any<tl::Tensor &>(), any<const tl::Operand &>())); }
void use_288() { take<tl::Tensor &>(tl::operator-=(any<tl::Tensor &>(), any<const tl::Operand &>())); }
void use_289() { take<tl::Tensor &>(tl::operator*=(any<tl::Tensor &>(), any<const tl::Operand &>())); }
void use_290() { take<tl::Tensor &>(tl::operator/=(any<tl::Tensor &>(), any<const tl::Operand &>())); }
void use_291() {
  take<tl::Tensor>(tl::equal(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::equal(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_292() {
  take<tl::Tensor>(tl::not_equal(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::not_equal(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_293() {
  take<tl::Tensor>(tl::less(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::less(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_294() {
  take<tl::Tensor>(tl::less_equal(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::less_equal(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_295() {
  take<tl::Tensor>(tl::greater(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::greater(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_296() {
  take<tl::Tensor>(tl::greater_equal(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::greater_equal(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_297() {
  (void)sizeof(tl::IsCloseOptions);
  (void)tl::IsCloseOptions{.rtol = any<double>(), .atol = any<double>(), .equal_nan = any<bool>()};
}
void use_298() {
  take<tl::Tensor>(tl::isclose(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::isclose(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::IsCloseOptions &>(), any<const tl::CallSite &>()));
}
void use_299() {
  take<tl::Tensor>(tl::isnan(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::isnan(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_300() {
  take<tl::Tensor>(tl::isinf(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::isinf(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_301() {
  take<tl::Tensor>(tl::isfinite(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::isfinite(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_302() {
  take<tl::Tensor>(tl::logical_and(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::logical_and(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_303() {
  take<tl::Tensor>(tl::logical_or(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::logical_or(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_304() {
  take<tl::Tensor>(tl::logical_xor(any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::logical_xor(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_305() {
  take<tl::Tensor>(tl::logical_not(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::logical_not(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_306() {
  take<tl::Tensor>(tl::where(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::Operand &>()));
  take<tl::Tensor>(tl::where(any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::Operand &>(), any<const tl::CallSite &>()));
}
void use_307() {
  take<tl::Tensor>(tl::nan_to_num(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::nan_to_num(any<const tl::Tensor &>(), any<double>(), any<const tl::CallSite &>()));
}
void use_308() { take<tl::Tensor>(tl::operator==(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_309() { take<tl::Tensor>(tl::operator!=(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_310() { take<tl::Tensor>(tl::operator<(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_311() { take<tl::Tensor>(tl::operator<=(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_312() { take<tl::Tensor>(tl::operator>(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_313() { take<tl::Tensor>(tl::operator>=(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_314() { take<tl::Tensor>(tl::operator&&(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_315() { take<tl::Tensor>(tl::operator||(any<const tl::Operand &>(), any<const tl::Operand &>())); }
void use_316() { take<tl::Tensor>(tl::operator!(any<const tl::Operand &>())); }
void use_317() {
  (void)sizeof(tl::layers::ReLUOptions);
  (void)tl::layers::ReLUOptions{.max_value = any<std::optional<double>>(), .negative_slope = any<double>(), .threshold = any<double>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ReLUOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_318() {
  (void)sizeof(tl::layers::ReLULayer);
  (void)tl::layers::ReLULayer(any<const tl::layers::ReLUOptions &>());
}
void use_319() { (void)sizeof(tl::layers::ReLU*); }
void use_320() {
  (void)sizeof(tl::layers::LeakyReLUOptions);
  (void)tl::layers::LeakyReLUOptions{.negative_slope = any<double>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::LeakyReLUOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_321() {
  (void)sizeof(tl::layers::LeakyReLULayer);
  (void)tl::layers::LeakyReLULayer(any<const tl::layers::LeakyReLUOptions &>());
}
void use_322() { (void)sizeof(tl::layers::LeakyReLU*); }
void use_323() {
  (void)sizeof(tl::layers::PReLUOptions);
  (void)tl::layers::PReLUOptions{.alpha_initializer = any<tl::Initializer>(), .alpha_regularizer = any<tl::Regularizer>(), .alpha_constraint = any<tl::Constraint>(), .shared_axes = any<std::optional<tl::Axes>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::PReLUOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_324() {
  (void)sizeof(tl::layers::PReLULayer);
  (void)tl::layers::PReLULayer(any<const tl::layers::PReLUOptions &>());
  take<const tl::Variable &>(any<const tl::layers::PReLULayer&>().alpha());
}
void use_325() { (void)sizeof(tl::layers::PReLU*); }
void use_326() {
  (void)sizeof(tl::layers::ELUOptions);
  (void)tl::layers::ELUOptions{.alpha = any<double>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ELUOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_327() {
  (void)sizeof(tl::layers::ELULayer);
  (void)tl::layers::ELULayer(any<const tl::layers::ELUOptions &>());
}
void use_328() { (void)sizeof(tl::layers::ELU*); }
void use_329() {
  (void)sizeof(tl::layers::ThresholdedReLUOptions);
  (void)tl::layers::ThresholdedReLUOptions{.theta = any<double>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ThresholdedReLUOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_330() {
  (void)sizeof(tl::layers::ThresholdedReLULayer);
  (void)tl::layers::ThresholdedReLULayer(any<const tl::layers::ThresholdedReLUOptions &>());
}
void use_331() { (void)sizeof(tl::layers::ThresholdedReLU*); }
void use_332() {
  (void)sizeof(tl::layers::SoftmaxOptions);
  (void)tl::layers::SoftmaxOptions{.axis = any<tl::Axes>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::SoftmaxOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_333() {
  (void)sizeof(tl::layers::SoftmaxLayer);
  (void)tl::layers::SoftmaxLayer(any<const tl::layers::SoftmaxOptions &>());
}
void use_334() { (void)sizeof(tl::layers::Softmax*); }
void use_335() {
  (void)sizeof(tl::layers::AttentionCall);
  (void)tl::layers::AttentionCall{.attention_mask = any<tl::Tensor>(), .return_attention_scores = any<bool>(), .training = any<std::optional<bool>>(), .use_causal_mask = any<bool>()};
  take<tl::layers::AttentionCall>(any<tl::layers::AttentionCall&>().of(any<const tl::CallContext &>()));
}
void use_336() {
  (void)tl::UnseeingQuery::mean;
  (void)tl::UnseeingQuery::zeros;
}
void use_337() {
  (void)sizeof(tl::DotProductAttentionOptions);
  (void)tl::DotProductAttentionOptions{.bias = any<tl::Tensor>(), .mask = any<tl::Tensor>(), .scale = any<std::optional<double>>(), .is_causal = any<bool>(), .sliding_window = any<std::optional<std::int64_t>>(), .query_mask = any<tl::Tensor>(), .unseeing = any<tl::UnseeingQuery>(), .dropout = any<double>(), .seed = any<tl::RandomSource>()};
}
void use_338() {
  take<tl::Tensor>(tl::dot_product_attention(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::dot_product_attention(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::DotProductAttentionOptions &>(), any<const tl::CallSite &>()));
}
void use_339() {
  take<tl::Tensor>(tl::attention_weights(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::attention_weights(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::DotProductAttentionOptions &>(), any<const tl::CallSite &>()));
}
void use_340() {
  take<tl::Tensor>(tl::attend(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::attend(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_341() {
  take<tl::Tensor>(tl::matmul(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::matmul(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_342() {
  (void)sizeof(tl::ReduceOptions);
  (void)tl::ReduceOptions{.keepdims = any<bool>()};
}
void use_343() {
  take<tl::Tensor>(tl::sum(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sum(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_344() {
  take<tl::Tensor>(tl::prod(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::prod(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_345() {
  take<tl::Tensor>(tl::mean(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::mean(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_346() {
  take<tl::Tensor>(tl::var(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::var(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_347() {
  take<tl::Tensor>(tl::logsumexp(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::logsumexp(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_348() {
  take<tl::Tensor>(tl::max(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::max(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_349() {
  take<tl::Tensor>(tl::min(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::min(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_350() {
  take<tl::Tensor>(tl::argmax(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::argmax(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_351() {
  take<tl::Tensor>(tl::argmin(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::argmin(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_352() {
  take<tl::Tensor>(tl::any(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::any(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_353() {
  take<tl::Tensor>(tl::all(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::all(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::ReduceOptions &>(), any<const tl::CallSite &>()));
}
void use_354() {
  (void)sizeof(tl::NormOptions);
  (void)tl::NormOptions{.ord = any<double>(), .keepdims = any<bool>()};
}
void use_355() {
  take<tl::Tensor>(tl::norm(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::norm(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::NormOptions &>(), any<const tl::CallSite &>()));
}
void use_356() {
  take<tl::Tensor>(tl::reshape(any<const tl::Tensor &>(), any<const tl::Shape &>()));
  take<tl::Tensor>(tl::reshape(any<const tl::Tensor &>(), any<const tl::Shape &>(), any<const tl::CallSite &>()));
}
void use_357() {
  take<tl::Tensor>(tl::flatten(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::flatten(any<const tl::Tensor &>(), any<int>(), any<int>(), any<const tl::CallSite &>()));
}
void use_358() {
  take<tl::Tensor>(tl::unflatten(any<const tl::Tensor &>(), any<int>(), any<const tl::Shape &>()));
  take<tl::Tensor>(tl::unflatten(any<const tl::Tensor &>(), any<int>(), any<const tl::Shape &>(), any<const tl::CallSite &>()));
}
void use_359() {
  take<tl::Tensor>(tl::expand_dims(any<const tl::Tensor &>(), any<const tl::Axes &>()));
  take<tl::Tensor>(tl::expand_dims(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::CallSite &>()));
}
void use_360() {
  take<tl::Tensor>(tl::squeeze(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::squeeze(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::CallSite &>()));
}
void use_361() {
  take<tl::Tensor>(tl::transpose(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::transpose(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::CallSite &>()));
}
void use_362() {
  take<tl::Tensor>(tl::swapaxes(any<const tl::Tensor &>(), any<int>(), any<int>()));
  take<tl::Tensor>(tl::swapaxes(any<const tl::Tensor &>(), any<int>(), any<int>(), any<const tl::CallSite &>()));
}
void use_363() {
  take<tl::Tensor>(tl::moveaxis(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::Axes &>()));
  take<tl::Tensor>(tl::moveaxis(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::Axes &>(), any<const tl::CallSite &>()));
}
void use_364() {
  take<tl::Tensor>(tl::broadcast_to(any<const tl::Tensor &>(), any<const tl::Shape &>()));
  take<tl::Tensor>(tl::broadcast_to(any<const tl::Tensor &>(), any<const tl::Shape &>(), any<const tl::CallSite &>()));
}
void use_365() {
  take<tl::Tensor>(tl::flip(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::flip(any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::CallSite &>()));
}
void use_366() {
  (void)sizeof(tl::Slice);
  (void)tl::Slice{.start = any<std::optional<std::int64_t>>(), .stop = any<std::optional<std::int64_t>>(), .step = any<std::int64_t>()};
}
void use_367() {
  take<tl::Tensor>(tl::slice(any<const tl::Tensor &>(), any<const std::vector<tl::Slice> &>()));
  take<tl::Tensor>(tl::slice(any<const tl::Tensor &>(), any<const std::vector<tl::Slice> &>(), any<const tl::CallSite &>()));
}
void use_368() {
  take<tl::Tensor>(tl::slice(any<const tl::Tensor &>(), any<int>(), any<const tl::Slice &>()));
  take<tl::Tensor>(tl::slice(any<const tl::Tensor &>(), any<int>(), any<const tl::Slice &>(), any<const tl::CallSite &>()));
}
void use_369() {
  take<tl::Tensor>(tl::concatenate(any<tl::TensorSpan>()));
  take<tl::Tensor>(tl::concatenate(any<tl::TensorSpan>(), any<int>(), any<const tl::CallSite &>()));
}
void use_370() {
  take<tl::Tensor>(tl::stack(any<tl::TensorSpan>()));
  take<tl::Tensor>(tl::stack(any<tl::TensorSpan>(), any<int>(), any<const tl::CallSite &>()));
}
void use_371() {
  take<std::vector<tl::Tensor>>(tl::unstack(any<const tl::Tensor &>()));
  take<std::vector<tl::Tensor>>(tl::unstack(any<const tl::Tensor &>(), any<int>(), any<const tl::CallSite &>()));
}
void use_372() {
  take<std::vector<tl::Tensor>>(tl::split(any<const tl::Tensor &>(), any<std::int64_t>()));
  take<std::vector<tl::Tensor>>(tl::split(any<const tl::Tensor &>(), any<std::int64_t>(), any<int>(), any<const tl::CallSite &>()));
}
void use_373() {
  take<std::vector<tl::Tensor>>(tl::split(any<const tl::Tensor &>(), any<const std::vector<std::int64_t> &>()));
  take<std::vector<tl::Tensor>>(tl::split(any<const tl::Tensor &>(), any<const std::vector<std::int64_t> &>(), any<int>(), any<const tl::CallSite &>()));
}
void use_374() {
  take<std::vector<tl::Tensor>>(tl::split(any<const tl::Tensor &>(), any<std::initializer_list<std::int64_t>>()));
  take<std::vector<tl::Tensor>>(tl::split(any<const tl::Tensor &>(), any<std::initializer_list<std::int64_t>>(), any<int>(), any<const tl::CallSite &>()));
}
void use_375() {
  (void)tl::PadMode::constant;
  (void)tl::PadMode::reflect;
  (void)tl::PadMode::symmetric;
  (void)tl::PadMode::edge;
  (void)tl::PadMode::wrap;
}
void use_376() { take<std::string_view>(tl::to_string(any<tl::PadMode>())); }
void use_377() {
  (void)sizeof(tl::PadWidth);
  (void)tl::PadWidth{.before = any<std::int64_t>(), .after = any<std::int64_t>()};
}
void use_378() {
  (void)sizeof(tl::PadOptions);
  (void)tl::PadOptions{.mode = any<tl::PadMode>(), .constant_values = any<double>()};
}
void use_379() {
  take<tl::Tensor>(tl::pad(any<const tl::Tensor &>(), any<const std::vector<tl::PadWidth> &>()));
  take<tl::Tensor>(tl::pad(any<const tl::Tensor &>(), any<const std::vector<tl::PadWidth> &>(), any<const tl::PadOptions &>(), any<const tl::CallSite &>()));
}
void use_380() {
  take<tl::Tensor>(tl::tile(any<const tl::Tensor &>(), any<const tl::Shape &>()));
  take<tl::Tensor>(tl::tile(any<const tl::Tensor &>(), any<const tl::Shape &>(), any<const tl::CallSite &>()));
}
void use_381() {
  take<tl::Tensor>(tl::repeat(any<const tl::Tensor &>(), any<std::int64_t>()));
  take<tl::Tensor>(tl::repeat(any<const tl::Tensor &>(), any<std::int64_t>(), any<std::optional<int>>(), any<const tl::CallSite &>()));
}
void use_382() {
  take<tl::Tensor>(tl::roll(any<const tl::Tensor &>(), any<std::int64_t>()));
  take<tl::Tensor>(tl::roll(any<const tl::Tensor &>(), any<std::int64_t>(), any<const tl::Axes &>(), any<const tl::CallSite &>()));
}
void use_383() {
  take<tl::Tensor>(tl::tril(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::tril(any<const tl::Tensor &>(), any<std::int64_t>(), any<const tl::CallSite &>()));
}
void use_384() {
  take<tl::Tensor>(tl::triu(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::triu(any<const tl::Tensor &>(), any<std::int64_t>(), any<const tl::CallSite &>()));
}
void use_385() {
  (void)tl::layers::ScoreMode::dot;
  (void)tl::layers::ScoreMode::concat;
}
void use_386() { take<std::span<const std::string_view>>(tl::layers::option_names(any<tl::layers::ScoreMode>())); }
void use_387() {
  (void)sizeof(tl::layers::AttentionOptions);
  (void)tl::layers::AttentionOptions{.use_scale = any<bool>(), .score_mode = any<tl::layers::ScoreMode>(), .dropout = any<double>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>(), .causal = any<bool>()};
  (void)any<tl::layers::AttentionOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_388() {
  (void)sizeof(tl::layers::AttentionLayer);
  (void)tl::layers::AttentionLayer(any<const tl::layers::AttentionOptions &>());
}
void use_389() { (void)sizeof(tl::layers::Attention*); }
void use_390() {
  (void)sizeof(tl::layers::AdditiveAttentionOptions);
  (void)tl::layers::AdditiveAttentionOptions{.use_scale = any<bool>(), .dropout = any<double>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>(), .causal = any<bool>()};
  (void)any<tl::layers::AdditiveAttentionOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_391() {
  (void)sizeof(tl::layers::AdditiveAttentionLayer);
  (void)tl::layers::AdditiveAttentionLayer(any<const tl::layers::AdditiveAttentionOptions &>());
}
void use_392() { (void)sizeof(tl::layers::AdditiveAttention*); }
void use_393() {
  (void)tl::DataFormat::channels_last;
  (void)tl::DataFormat::channels_first;
}
void use_394() { take<std::span<const std::string_view>>(tl::option_names(any<tl::DataFormat>())); }
void use_395() {
  (void)tl::Interpolation::nearest;
  (void)tl::Interpolation::bilinear;
  (void)tl::Interpolation::bicubic;
  (void)tl::Interpolation::area;
  (void)tl::Interpolation::lanczos3;
  (void)tl::Interpolation::lanczos5;
  (void)tl::Interpolation::gaussian;
  (void)tl::Interpolation::mitchellcubic;
}
void use_396() {
  (void)tl::FillMode::constant;
  (void)tl::FillMode::reflect;
  (void)tl::FillMode::wrap;
  (void)tl::FillMode::nearest;
}
void use_397() { take<std::string_view>(tl::to_string(any<tl::Interpolation>())); }
void use_398() { take<std::string_view>(tl::to_string(any<tl::FillMode>())); }
void use_399() {
  (void)sizeof(tl::ResizeOptions);
  (void)tl::ResizeOptions{.interpolation = any<tl::Interpolation>(), .antialias = any<bool>()};
}
void use_400() {
  take<tl::Tensor>(tl::resize(any<const tl::Tensor &>(), any<const tl::Shape &>()));
  take<tl::Tensor>(tl::resize(any<const tl::Tensor &>(), any<const tl::Shape &>(), any<const tl::ResizeOptions &>(), any<const tl::CallSite &>()));
}
void use_401() {
  (void)sizeof(tl::AffineTransformOptions);
  (void)tl::AffineTransformOptions{.interpolation = any<tl::Interpolation>(), .fill_mode = any<tl::FillMode>(), .fill_value = any<double>()};
}
void use_402() {
  take<tl::Tensor>(tl::affine_transform(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::affine_transform(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::AffineTransformOptions &>(), any<const tl::CallSite &>()));
}
void use_403() {
  (void)tl::Padding::valid;
  (void)tl::Padding::same;
  (void)tl::Padding::causal;
}
void use_404() { take<std::string_view>(tl::to_string(any<tl::Padding>())); }
void use_405() {
  (void)sizeof(tl::Sizes);
  take<tl::Shape&>(any<tl::Sizes&>());
  (void)tl::Sizes();
  (void)tl::Sizes(any<std::int64_t>());
  (void)tl::Sizes(any<std::initializer_list<std::int64_t>>());
  (void)tl::Sizes(any<const tl::Shape &>());
  take<tl::Shape>(any<const tl::Sizes&>().per_axis(any<std::string_view>(), any<int>()));
}
void use_406() { take<std::span<const std::string_view>>(tl::option_names(any<tl::Padding>())); }
void use_407() { take<std::span<const std::string_view>>(tl::option_names(any<tl::Interpolation>())); }
void use_408() { take<std::span<const std::string_view>>(tl::option_names(any<tl::FillMode>())); }
void use_409() {
  (void)sizeof(tl::layers::Factor);
  (void)tl::layers::Factor();
  (void)tl::layers::Factor(any<double>());
  (void)tl::layers::Factor(any<double>(), any<double>());
  take<double>(any<const tl::layers::Factor&>().low());
  take<double>(any<const tl::layers::Factor&>().high());
  take<bool>(any<const tl::layers::Factor&>().single());
}
void use_410() {
  take<tl::Tensor>(tl::take(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::take(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<std::optional<int>>(), any<const tl::CallSite &>()));
}
void use_411() {
  take<tl::Tensor>(tl::take(any<const tl::Tensor &>(), any<std::int64_t>(), any<int>()));
  take<tl::Tensor>(tl::take(any<const tl::Tensor &>(), any<std::int64_t>(), any<int>(), any<const tl::CallSite &>()));
}
void use_412() {
  take<tl::Tensor>(tl::take_along_axis(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::take_along_axis(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<int>(), any<const tl::CallSite &>()));
}
void use_413() {
  take<tl::Tensor>(tl::embedding(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::embedding(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_414() {
  take<tl::Tensor>(tl::scatter_add(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::scatter_add(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<int>(), any<const tl::CallSite &>()));
}
void use_415() {
  take<tl::Tensor>(tl::slice_update(any<const tl::Tensor &>(), any<const std::vector<tl::Slice> &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::slice_update(any<const tl::Tensor &>(), any<const std::vector<tl::Slice> &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_416() {
  (void)sizeof(tl::OneHotOptions);
  (void)tl::OneHotOptions{.axis = any<int>(), .dtype = any<tl::DType>()};
}
void use_417() {
  take<tl::Tensor>(tl::one_hot(any<const tl::Tensor &>(), any<std::int64_t>()));
  take<tl::Tensor>(tl::one_hot(any<const tl::Tensor &>(), any<std::int64_t>(), any<const tl::OneHotOptions &>(), any<const tl::CallSite &>()));
}
void use_418() {
  take<tl::Tensor>(tl::sort(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sort(any<const tl::Tensor &>(), any<int>(), any<const tl::CallSite &>()));
}
void use_419() {
  take<tl::Tensor>(tl::argsort(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::argsort(any<const tl::Tensor &>(), any<int>(), any<const tl::CallSite &>()));
}
void use_420() {
  (void)sizeof(tl::TopK);
  (void)tl::TopK{.values = any<tl::Tensor>(), .indices = any<tl::Tensor>()};
}
void use_421() {
  take<tl::TopK>(tl::top_k(any<const tl::Tensor &>(), any<std::int64_t>()));
  take<tl::TopK>(tl::top_k(any<const tl::Tensor &>(), any<std::int64_t>(), any<const tl::CallSite &>()));
}
void use_422() {
  (void)sizeof(tl::CumsumOptions);
  (void)tl::CumsumOptions{.exclusive = any<bool>(), .reverse = any<bool>()};
}
void use_423() {
  take<tl::Tensor>(tl::cumsum(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::cumsum(any<const tl::Tensor &>(), any<std::optional<int>>(), any<const tl::CumsumOptions &>(), any<const tl::CallSite &>()));
}
void use_424() {
  (void)tl::layers::FlipMode::horizontal;
  (void)tl::layers::FlipMode::vertical;
  (void)tl::layers::FlipMode::horizontal_and_vertical;
}
void use_425() { take<std::span<const std::string_view>>(tl::layers::option_names(any<tl::layers::FlipMode>())); }
void use_426() {
  (void)sizeof(tl::layers::RandomFlipOptions);
  (void)tl::layers::RandomFlipOptions{.mode = any<tl::layers::FlipMode>(), .seed = any<std::optional<std::int64_t>>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RandomFlipOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_427() {
  (void)sizeof(tl::layers::RandomFlipLayer);
  (void)tl::layers::RandomFlipLayer(any<const tl::layers::RandomFlipOptions &>());
}
void use_428() { (void)sizeof(tl::layers::RandomFlip*); }
void use_429() {
  (void)sizeof(tl::layers::RandomTranslationOptions);
  (void)tl::layers::RandomTranslationOptions{.height_factor = any<tl::layers::Factor>(), .width_factor = any<tl::layers::Factor>(), .fill_mode = any<tl::FillMode>(), .interpolation = any<tl::Interpolation>(), .seed = any<std::optional<std::int64_t>>(), .fill_value = any<double>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RandomTranslationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_430() {
  (void)sizeof(tl::layers::RandomTranslationLayer);
  (void)tl::layers::RandomTranslationLayer(any<const tl::layers::RandomTranslationOptions &>());
}
void use_431() { (void)sizeof(tl::layers::RandomTranslation*); }
void use_432() {
  (void)sizeof(tl::layers::RandomRotationOptions);
  (void)tl::layers::RandomRotationOptions{.factor = any<tl::layers::Factor>(), .fill_mode = any<tl::FillMode>(), .interpolation = any<tl::Interpolation>(), .seed = any<std::optional<std::int64_t>>(), .fill_value = any<double>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RandomRotationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_433() {
  (void)sizeof(tl::layers::RandomRotationLayer);
  (void)tl::layers::RandomRotationLayer(any<const tl::layers::RandomRotationOptions &>());
}
void use_434() { (void)sizeof(tl::layers::RandomRotation*); }
void use_435() {
  (void)sizeof(tl::layers::RandomZoomOptions);
  (void)tl::layers::RandomZoomOptions{.height_factor = any<tl::layers::Factor>(), .width_factor = any<std::optional<tl::layers::Factor>>(), .fill_mode = any<tl::FillMode>(), .interpolation = any<tl::Interpolation>(), .seed = any<std::optional<std::int64_t>>(), .fill_value = any<double>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RandomZoomOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_436() {
  (void)sizeof(tl::layers::RandomZoomLayer);
  (void)tl::layers::RandomZoomLayer(any<const tl::layers::RandomZoomOptions &>());
}
void use_437() { (void)sizeof(tl::layers::RandomZoom*); }
void use_438() {
  (void)sizeof(tl::layers::RandomContrastOptions);
  (void)tl::layers::RandomContrastOptions{.factor = any<tl::layers::Factor>(), .value_range = any<std::array<double, 2>>(), .seed = any<std::optional<std::int64_t>>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RandomContrastOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_439() {
  (void)sizeof(tl::layers::RandomContrastLayer);
  (void)tl::layers::RandomContrastLayer(any<const tl::layers::RandomContrastOptions &>());
}
void use_440() { (void)sizeof(tl::layers::RandomContrast*); }
void use_441() {
  (void)sizeof(tl::layers::RandomBrightnessOptions);
  (void)tl::layers::RandomBrightnessOptions{.factor = any<tl::layers::Factor>(), .value_range = any<std::array<double, 2>>(), .seed = any<std::optional<std::int64_t>>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RandomBrightnessOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_442() {
  (void)sizeof(tl::layers::RandomBrightnessLayer);
  (void)tl::layers::RandomBrightnessLayer(any<const tl::layers::RandomBrightnessOptions &>());
}
void use_443() { (void)sizeof(tl::layers::RandomBrightness*); }
void use_444() {
  (void)sizeof(tl::layers::RandomCropOptions);
  (void)tl::layers::RandomCropOptions{.height = any<std::int64_t>(), .width = any<std::int64_t>(), .seed = any<std::optional<std::int64_t>>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RandomCropOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_445() {
  (void)sizeof(tl::layers::RandomCropLayer);
  (void)tl::layers::RandomCropLayer(any<const tl::layers::RandomCropOptions &>());
}
void use_446() { (void)sizeof(tl::layers::RandomCrop*); }
void use_447() {
  (void)sizeof(tl::BatchNormOptions);
  (void)tl::BatchNormOptions{.axis = any<int>(), .epsilon = any<double>()};
}
void use_448() {
  take<tl::Tensor>(tl::batch_norm(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::batch_norm(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::BatchNormOptions &>(), any<const tl::CallSite &>()));
}
void use_449() {
  (void)sizeof(tl::BatchNormResult);
  (void)tl::BatchNormResult{.output = any<tl::Tensor>(), .mean = any<tl::Tensor>(), .variance = any<tl::Tensor>()};
}
void use_450() {
  take<tl::BatchNormResult>(tl::batch_norm_training(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::BatchNormResult>(tl::batch_norm_training(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::BatchNormOptions &>(), any<const tl::CallSite &>()));
}
void use_451() {
  (void)sizeof(tl::LayerNormOptions);
  (void)tl::LayerNormOptions{.axes = any<tl::Axes>(), .epsilon = any<double>()};
}
void use_452() {
  take<tl::Tensor>(tl::layer_norm(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::layer_norm(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::LayerNormOptions &>(), any<const tl::CallSite &>()));
}
void use_453() {
  (void)sizeof(tl::RmsNormOptions);
  (void)tl::RmsNormOptions{.axes = any<tl::Axes>(), .epsilon = any<double>()};
}
void use_454() {
  take<tl::Tensor>(tl::rms_norm(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::rms_norm(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::RmsNormOptions &>(), any<const tl::CallSite &>()));
}
void use_455() {
  (void)sizeof(tl::layers::RenormClipping);
  (void)tl::layers::RenormClipping{.rmax = any<std::optional<double>>(), .rmin = any<std::optional<double>>(), .dmax = any<std::optional<double>>()};
  (void)any<tl::layers::RenormClipping&>().describe(any<tl::OptionVisitor &>());
}
void use_456() {
  (void)sizeof(tl::layers::BatchNormalizationOptions);
  (void)tl::layers::BatchNormalizationOptions{.axis = any<int>(), .momentum = any<double>(), .epsilon = any<double>(), .center = any<bool>(), .scale = any<bool>(), .beta_initializer = any<tl::Initializer>(), .gamma_initializer = any<tl::Initializer>(), .moving_mean_initializer = any<tl::Initializer>(), .moving_variance_initializer = any<tl::Initializer>(), .beta_regularizer = any<tl::Regularizer>(), .gamma_regularizer = any<tl::Regularizer>(), .beta_constraint = any<tl::Constraint>(), .gamma_constraint = any<tl::Constraint>(), .synchronized = any<bool>(), .renorm = any<bool>(), .renorm_clipping = any<tl::layers::RenormClipping>(), .renorm_momentum = any<double>(), .unbiased_moving_variance = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::BatchNormalizationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_457() {
  (void)sizeof(tl::layers::BatchNormalizationLayer);
  (void)tl::layers::BatchNormalizationLayer(any<const tl::layers::BatchNormalizationOptions &>());
  take<const tl::Variable &>(any<const tl::layers::BatchNormalizationLayer&>().gamma());
  take<const tl::Variable &>(any<const tl::layers::BatchNormalizationLayer&>().beta());
  take<const tl::Variable &>(any<const tl::layers::BatchNormalizationLayer&>().moving_mean());
  take<const tl::Variable &>(any<const tl::layers::BatchNormalizationLayer&>().moving_variance());
}
void use_458() { (void)sizeof(tl::layers::BatchNormalization*); }
void use_459() {
  (void)sizeof(tl::CellResult);
  (void)tl::CellResult{.output = any<tl::Tensor>(), .state = any<std::vector<tl::Tensor>>()};
}
void use_460() {
  (void)sizeof(tl::SequenceWalk);
  (void)tl::SequenceWalk{.mask = any<tl::Tensor>(), .reverse = any<bool>(), .return_sequences = any<bool>(), .zero_output_for_mask = any<bool>()};
}
void use_461() {
  (void)sizeof(tl::Cell);
  take<tl::LayerHandle&>(any<tl::Cell&>());
  (void)tl::Cell();
  (void)tl::Cell(any<std::shared_ptr<tl::Layer>>());
  take<bool>(any<tl::Cell&>().holds(any<const tl::Layer &>()));
  take<tl::RNNCell *>(any<const tl::Cell&>().operator->());
  take<tl::RNNCell &>(any<const tl::Cell&>().operator*());
  take<tl::CellResult>(any<const tl::Cell&>().step(any<const tl::Tensor &>(), any<tl::TensorSpan>()));
  take<tl::CellResult>(any<const tl::Cell&>().step(any<const tl::Tensor &>(), any<tl::TensorSpan>(), any<const tl::CallOptions &>(), any<tl::SourceLocation>()));
}
void use_462() {
  (void)sizeof(tl::RNNCell);
  take<tl::Layer&>(any<tl::RNNCell&>());
  { (void)sizeof(tl::RNNCell::HandleBase*); }
  take<std::vector<tl::Shape>>(any<const tl::RNNCell&>().state_shapes(any<const tl::Shape &>()));
  take<tl::Shape>(any<const tl::RNNCell&>().output_shape(any<const tl::Shape &>()));
  take<std::vector<tl::Tensor>>(any<const tl::RNNCell&>().initial_state(any<const tl::Shape &>()));
  take<tl::CellResult>(any<tl::RNNCell&>().run_sequence(any<const tl::Tensor &>(), any<tl::TensorSpan>(), any<const tl::SequenceWalk &>(), any<const tl::CallContext &>()));
  struct Derived : tl::RNNCell {
    std::vector<tl::Shape> state_shapes(const tl::Shape &) const override { std::abort(); }
    tl::Shape output_shape(const tl::Shape &) const override { std::abort(); }
    std::vector<tl::Tensor> initial_state(const tl::Shape &) const override { std::abort(); }
    tl::CellResult run_sequence(const tl::Tensor &, tl::TensorSpan, const tl::SequenceWalk &, const tl::CallContext &) override { std::abort(); }
    tl::CellResult call_step(const tl::Tensor &, tl::TensorSpan, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
      take<tl::CellResult>(call_step(any<const tl::Tensor &>(), any<tl::TensorSpan>(), any<const tl::CallContext &>()));
      take<tl::CellResult>(scan_steps(any<const tl::Tensor &>(), any<tl::TensorSpan>(), any<const tl::SequenceWalk &>(), any<const tl::CallContext &>(), any<const std::vector<tl::TensorArgument> &>()));
      take<std::vector<tl::Tensor>>(checked_state(any<const tl::Shape &>(), any<tl::TensorSpan>()));
    }
  };
  any<Derived&>().use_protected();
}
void use_463() {
  (void)sizeof(tl::layers::StackedRNNCellsOptions);
  (void)tl::layers::StackedRNNCellsOptions{.cells = any<std::vector<tl::Cell>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::StackedRNNCellsOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_464() {
  (void)sizeof(tl::layers::StackedRNNCellsLayer);
  take<tl::RNNCell&>(any<tl::layers::StackedRNNCellsLayer&>());
  { (void)sizeof(tl::layers::StackedRNNCellsLayer::Options*); }
  (void)tl::layers::StackedRNNCellsLayer(any<const tl::layers::StackedRNNCellsOptions &>());
  take<const std::vector<tl::Cell> &>(any<const tl::layers::StackedRNNCellsLayer&>().cells());
  take<std::vector<tl::Shape>>(any<const tl::layers::StackedRNNCellsLayer&>().state_shapes(any<const tl::Shape &>()));
  take<tl::Shape>(any<const tl::layers::StackedRNNCellsLayer&>().output_shape(any<const tl::Shape &>()));
  take<std::vector<tl::Tensor>>(any<const tl::layers::StackedRNNCellsLayer&>().initial_state(any<const tl::Shape &>()));
  take<tl::CellResult>(any<tl::layers::StackedRNNCellsLayer&>().run_sequence(any<const tl::Tensor &>(), any<tl::TensorSpan>(), any<const tl::SequenceWalk &>(), any<const tl::CallContext &>()));
}
void use_465() { (void)sizeof(tl::layers::StackedRNNCells*); }
void use_466() {
  (void)tl::CellKind::simple;
  (void)tl::CellKind::gru;
  (void)tl::CellKind::gru_reset_before;
  (void)tl::CellKind::lstm;
}
void use_467() {
  (void)tl::GateActivation::linear;
  (void)tl::GateActivation::relu;
  (void)tl::GateActivation::tanh;
  (void)tl::GateActivation::sigmoid;
  (void)tl::GateActivation::hard_sigmoid;
  (void)tl::GateActivation::hard_sigmoid_keras2;
  (void)tl::GateActivation::softsign;
}
void use_468() {
  (void)sizeof(tl::RecurrentDirection);
  (void)tl::RecurrentDirection{.kernel = any<tl::Tensor>(), .recurrent_kernel = any<tl::Tensor>(), .bias = any<tl::Tensor>(), .initial_state = any<std::vector<tl::Tensor>>(), .recurrent_scale = any<tl::Tensor>(), .reverse = any<bool>()};
}
void use_469() {
  (void)sizeof(tl::RecurrentOptions);
  (void)tl::RecurrentOptions{.cell = any<tl::CellKind>(), .activation = any<tl::GateActivation>(), .recurrent_activation = any<tl::GateActivation>(), .return_sequences = any<bool>(), .mask = any<tl::Tensor>(), .zero_output_for_mask = any<bool>()};
}
void use_470() {
  (void)sizeof(tl::RecurrentResult);
  (void)tl::RecurrentResult{.output = any<tl::Tensor>(), .state = any<std::vector<tl::Tensor>>()};
}
void use_471() {
  take<tl::RecurrentResult>(tl::recurrent(any<const tl::Tensor &>(), any<const std::vector<tl::RecurrentDirection> &>()));
  take<tl::RecurrentResult>(tl::recurrent(any<const tl::Tensor &>(), any<const std::vector<tl::RecurrentDirection> &>(), any<const tl::RecurrentOptions &>(), any<const tl::CallSite &>()));
}
void use_472() {
  take<tl::Tensor>(tl::sequence_mask(any<const tl::Tensor &>(), any<std::int64_t>()));
  take<tl::Tensor>(tl::sequence_mask(any<const tl::Tensor &>(), any<std::int64_t>(), any<const tl::CallSite &>()));
}
void use_473() {
  (void)sizeof(tl::layers::SimpleRNNCellOptions);
  (void)tl::layers::SimpleRNNCellOptions{.units = any<std::int64_t>(), .activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .recurrent_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .recurrent_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .recurrent_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .dropout = any<double>(), .recurrent_dropout = any<double>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::SimpleRNNCellOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_474() {
  (void)sizeof(tl::layers::SimpleRNNCellLayer);
  { (void)sizeof(tl::layers::SimpleRNNCellLayer::Options*); }
  (void)tl::layers::SimpleRNNCellLayer(any<const tl::layers::SimpleRNNCellOptions &>());
}
void use_475() { (void)sizeof(tl::layers::SimpleRNNCell*); }
void use_476() {
  (void)sizeof(tl::layers::GRUCellOptions);
  (void)tl::layers::GRUCellOptions{.units = any<std::int64_t>(), .activation = any<tl::ActivationFunction>(), .recurrent_activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .recurrent_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .recurrent_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .recurrent_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .dropout = any<double>(), .recurrent_dropout = any<double>(), .reset_after = any<bool>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::GRUCellOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_477() {
  (void)sizeof(tl::layers::GRUCellLayer);
  { (void)sizeof(tl::layers::GRUCellLayer::Options*); }
  (void)tl::layers::GRUCellLayer(any<const tl::layers::GRUCellOptions &>());
}
void use_478() { (void)sizeof(tl::layers::GRUCell*); }
void use_479() {
  (void)sizeof(tl::layers::LSTMCellOptions);
  (void)tl::layers::LSTMCellOptions{.units = any<std::int64_t>(), .activation = any<tl::ActivationFunction>(), .recurrent_activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .recurrent_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .unit_forget_bias = any<bool>(), .kernel_regularizer = any<tl::Regularizer>(), .recurrent_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .recurrent_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .dropout = any<double>(), .recurrent_dropout = any<double>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::LSTMCellOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_480() {
  (void)sizeof(tl::layers::LSTMCellLayer);
  { (void)sizeof(tl::layers::LSTMCellLayer::Options*); }
  (void)tl::layers::LSTMCellLayer(any<const tl::layers::LSTMCellOptions &>());
}
void use_481() { (void)sizeof(tl::layers::LSTMCell*); }
void use_482() {
  (void)sizeof(tl::layers::SequenceOptions);
  (void)tl::layers::SequenceOptions{.return_sequences = any<bool>(), .return_state = any<bool>(), .go_backwards = any<bool>(), .stateful = any<bool>(), .zero_output_for_mask = any<bool>()};
}
void use_483() {
  (void)sizeof(tl::layers::RecurrentLayer);
  take<tl::Layer&>(any<tl::layers::RecurrentLayer&>());
  take<const tl::Cell &>(any<const tl::layers::RecurrentLayer&>().cell());
  take<const tl::layers::SequenceOptions &>(any<const tl::layers::RecurrentLayer&>().sequence_options());
  take<const std::vector<tl::Variable> &>(any<const tl::layers::RecurrentLayer&>().states());
  (void)any<const tl::layers::RecurrentLayer&>().reset_state();
  take<tl::Config>(any<const tl::layers::RecurrentLayer&>().config());
  struct Derived : tl::layers::RecurrentLayer {
    tl::Config config() const override { std::abort(); }
    void build_all(const std::vector<tl::Shape> &) override { std::abort(); }
    std::vector<tl::Tensor> call_all(tl::TensorSpan, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_484() {
  (void)sizeof(tl::layers::RNNOptions);
  (void)tl::layers::RNNOptions{.cell = any<tl::Cell>(), .return_sequences = any<bool>(), .return_state = any<bool>(), .go_backwards = any<bool>(), .stateful = any<bool>(), .zero_output_for_mask = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RNNOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_485() {
  (void)sizeof(tl::layers::RNNLayer);
  take<tl::layers::RecurrentLayer&>(any<tl::layers::RNNLayer&>());
  { (void)sizeof(tl::layers::RNNLayer::Options*); }
  (void)tl::layers::RNNLayer(any<const tl::layers::RNNOptions &>());
}
void use_486() { (void)sizeof(tl::layers::RNN*); }
void use_487() {
  (void)sizeof(tl::layers::SimpleRNNOptions);
  (void)tl::layers::SimpleRNNOptions{.units = any<std::int64_t>(), .activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .recurrent_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .recurrent_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .recurrent_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .dropout = any<double>(), .recurrent_dropout = any<double>(), .return_sequences = any<bool>(), .return_state = any<bool>(), .go_backwards = any<bool>(), .stateful = any<bool>(), .seed = any<std::optional<std::int64_t>>(), .zero_output_for_mask = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::SimpleRNNOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_488() {
  (void)sizeof(tl::layers::SimpleRNNLayer);
  take<tl::layers::RecurrentLayer&>(any<tl::layers::SimpleRNNLayer&>());
  { (void)sizeof(tl::layers::SimpleRNNLayer::Options*); }
  (void)tl::layers::SimpleRNNLayer(any<const tl::layers::SimpleRNNOptions &>());
}
void use_489() { (void)sizeof(tl::layers::SimpleRNN*); }
void use_490() {
  (void)sizeof(tl::layers::GRUOptions);
  (void)tl::layers::GRUOptions{.units = any<std::int64_t>(), .activation = any<tl::ActivationFunction>(), .recurrent_activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .recurrent_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .recurrent_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .recurrent_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .dropout = any<double>(), .recurrent_dropout = any<double>(), .seed = any<std::optional<std::int64_t>>(), .return_sequences = any<bool>(), .return_state = any<bool>(), .go_backwards = any<bool>(), .stateful = any<bool>(), .reset_after = any<bool>(), .zero_output_for_mask = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::GRUOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_491() {
  (void)sizeof(tl::layers::GRULayer);
  take<tl::layers::RecurrentLayer&>(any<tl::layers::GRULayer&>());
  { (void)sizeof(tl::layers::GRULayer::Options*); }
  (void)tl::layers::GRULayer(any<const tl::layers::GRUOptions &>());
}
void use_492() { (void)sizeof(tl::layers::GRU*); }
void use_493() {
  (void)sizeof(tl::layers::LSTMOptions);
  (void)tl::layers::LSTMOptions{.units = any<std::int64_t>(), .activation = any<tl::ActivationFunction>(), .recurrent_activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .recurrent_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .unit_forget_bias = any<bool>(), .kernel_regularizer = any<tl::Regularizer>(), .recurrent_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .recurrent_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .dropout = any<double>(), .recurrent_dropout = any<double>(), .seed = any<std::optional<std::int64_t>>(), .return_sequences = any<bool>(), .return_state = any<bool>(), .go_backwards = any<bool>(), .stateful = any<bool>(), .zero_output_for_mask = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::LSTMOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_494() {
  (void)sizeof(tl::layers::LSTMLayer);
  take<tl::layers::RecurrentLayer&>(any<tl::layers::LSTMLayer&>());
  { (void)sizeof(tl::layers::LSTMLayer::Options*); }
  (void)tl::layers::LSTMLayer(any<const tl::layers::LSTMOptions &>());
}
void use_495() { (void)sizeof(tl::layers::LSTM*); }
void use_496() { (void)tl::reset_state(any<const tl::LayerHandle &>()); }
void use_497() {
  (void)sizeof(tl::ConvOptions);
  (void)tl::ConvOptions{.strides = any<tl::Sizes>(), .padding = any<tl::Padding>(), .dilation_rate = any<tl::Sizes>(), .groups = any<std::int64_t>()};
}
void use_498() {
  take<tl::Tensor>(tl::conv(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::conv(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::ConvOptions &>(), any<const tl::CallSite &>()));
}
void use_499() {
  take<tl::Tensor>(tl::conv1d(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::conv1d(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::ConvOptions &>(), any<const tl::CallSite &>()));
}
void use_500() {
  take<tl::Tensor>(tl::conv2d(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::conv2d(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::ConvOptions &>(), any<const tl::CallSite &>()));
}
void use_501() {
  take<tl::Tensor>(tl::conv3d(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::conv3d(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::ConvOptions &>(), any<const tl::CallSite &>()));
}
void use_502() {
  (void)sizeof(tl::DepthwiseConvOptions);
  (void)tl::DepthwiseConvOptions{.strides = any<tl::Sizes>(), .padding = any<tl::Padding>(), .dilation_rate = any<tl::Sizes>()};
}
void use_503() {
  take<tl::Tensor>(tl::depthwise_conv(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::depthwise_conv(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::DepthwiseConvOptions &>(), any<const tl::CallSite &>()));
}
void use_504() {
  (void)sizeof(tl::ConvTransposeOptions);
  (void)tl::ConvTransposeOptions{.strides = any<tl::Sizes>(), .padding = any<tl::Padding>(), .output_padding = any<tl::Sizes>(), .dilation_rate = any<tl::Sizes>()};
}
void use_505() {
  take<tl::Tensor>(tl::conv_transpose(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::conv_transpose(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::ConvTransposeOptions &>(), any<const tl::CallSite &>()));
}
void use_506() {
  (void)sizeof(tl::layers::ConvLSTMOptions);
  (void)tl::layers::ConvLSTMOptions{.filters = any<std::int64_t>(), .kernel_size = any<tl::Sizes>(), .strides = any<tl::Sizes>(), .padding = any<tl::Padding>(), .data_format = any<tl::DataFormat>(), .dilation_rate = any<tl::Sizes>(), .activation = any<tl::ActivationFunction>(), .recurrent_activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .recurrent_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .unit_forget_bias = any<bool>(), .kernel_regularizer = any<tl::Regularizer>(), .recurrent_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .recurrent_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .dropout = any<double>(), .recurrent_dropout = any<double>(), .seed = any<std::optional<std::int64_t>>(), .return_sequences = any<bool>(), .return_state = any<bool>(), .go_backwards = any<bool>(), .stateful = any<bool>(), .zero_output_for_mask = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ConvLSTMOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_507() {
  (void)sizeof(tl::layers::ConvLSTMCellLayer);
  { (void)sizeof(tl::layers::ConvLSTMCellLayer::Options*); }
  (void)tl::layers::ConvLSTMCellLayer(any<const tl::layers::ConvLSTMOptions &>(), any<int>());
  take<std::vector<tl::Shape>>(any<const tl::layers::ConvLSTMCellLayer&>().state_shapes(any<const tl::Shape &>()));
  struct Derived : tl::layers::ConvLSTMCellLayer {
    std::vector<tl::Shape> state_shapes(const tl::Shape &) const override { std::abort(); }
    void build(const tl::Shape &) override { std::abort(); }
    tl::CellResult advance(const tl::Tensor &, const tl::Tensor &, tl::TensorSpan) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_508() { using tl::layers::ConvLSTMLayer; }
void use_509() { (void)sizeof(tl::layers::ConvLSTM1D*); }
void use_510() { (void)sizeof(tl::layers::ConvLSTM2D*); }
void use_511() { (void)sizeof(tl::layers::ConvLSTM3D*); }
void use_512() {
  (void)sizeof(tl::layers::ConvOptions);
  (void)tl::layers::ConvOptions{.filters = any<std::int64_t>(), .kernel_size = any<tl::Sizes>(), .strides = any<tl::Sizes>(), .padding = any<tl::Padding>(), .data_format = any<tl::DataFormat>(), .dilation_rate = any<tl::Sizes>(), .groups = any<std::int64_t>(), .activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ConvOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_513() {
  (void)sizeof(tl::layers::ConvLayer);
  (void)tl::layers::ConvLayer(any<const tl::layers::ConvOptions &>(), any<int>());
  take<const tl::Variable &>(any<const tl::layers::ConvLayer&>().kernel());
  take<const tl::Variable &>(any<const tl::layers::ConvLayer&>().bias());
  struct Derived : tl::layers::ConvLayer {
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_514() { (void)sizeof(tl::layers::Conv1D*); }
void use_515() { (void)sizeof(tl::layers::Conv2D*); }
void use_516() { (void)sizeof(tl::layers::Conv3D*); }
void use_517() {
  (void)sizeof(tl::layers::ConvTransposeOptions);
  (void)tl::layers::ConvTransposeOptions{.filters = any<std::int64_t>(), .kernel_size = any<tl::Sizes>(), .strides = any<tl::Sizes>(), .padding = any<tl::Padding>(), .output_padding = any<tl::Sizes>(), .data_format = any<tl::DataFormat>(), .dilation_rate = any<tl::Sizes>(), .activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ConvTransposeOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_518() {
  (void)sizeof(tl::layers::ConvTransposeLayer);
  (void)tl::layers::ConvTransposeLayer(any<const tl::layers::ConvTransposeOptions &>(), any<int>());
  take<const tl::Variable &>(any<const tl::layers::ConvTransposeLayer&>().kernel());
  take<const tl::Variable &>(any<const tl::layers::ConvTransposeLayer&>().bias());
  struct Derived : tl::layers::ConvTransposeLayer {
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_519() { (void)sizeof(tl::layers::Conv1DTranspose*); }
void use_520() { (void)sizeof(tl::layers::Conv2DTranspose*); }
void use_521() { (void)sizeof(tl::layers::Conv3DTranspose*); }
void use_522() {
  (void)sizeof(tl::layers::DenseOptions);
  (void)tl::layers::DenseOptions{.units = any<std::int64_t>(), .activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .kernel_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::DenseOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_523() {
  (void)sizeof(tl::layers::DenseLayer);
  take<tl::Layer&>(any<tl::layers::DenseLayer&>());
  { (void)sizeof(tl::layers::DenseLayer::Options*); }
  (void)tl::layers::DenseLayer(any<tl::layers::DenseOptions>());
  take<const tl::layers::DenseOptions &>(any<const tl::layers::DenseLayer&>().options());
  take<const tl::Variable &>(any<const tl::layers::DenseLayer&>().kernel());
  take<const tl::Variable &>(any<const tl::layers::DenseLayer&>().bias());
}
void use_524() { (void)sizeof(tl::layers::Dense*); }
void use_525() {
  (void)sizeof(tl::layers::DepthwiseConvOptions);
  (void)tl::layers::DepthwiseConvOptions{.kernel_size = any<tl::Sizes>(), .strides = any<tl::Sizes>(), .padding = any<tl::Padding>(), .depth_multiplier = any<std::int64_t>(), .data_format = any<tl::DataFormat>(), .dilation_rate = any<tl::Sizes>(), .activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .depthwise_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .depthwise_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .depthwise_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::DepthwiseConvOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_526() {
  (void)sizeof(tl::layers::DepthwiseConvLayer);
  (void)tl::layers::DepthwiseConvLayer(any<const tl::layers::DepthwiseConvOptions &>(), any<int>());
  take<const tl::Variable &>(any<const tl::layers::DepthwiseConvLayer&>().kernel());
  take<const tl::Variable &>(any<const tl::layers::DepthwiseConvLayer&>().bias());
  struct Derived : tl::layers::DepthwiseConvLayer {
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_527() { (void)sizeof(tl::layers::DepthwiseConv1D*); }
void use_528() { (void)sizeof(tl::layers::DepthwiseConv2D*); }
void use_529() {
  (void)sizeof(tl::layers::SeparableConvOptions);
  (void)tl::layers::SeparableConvOptions{.filters = any<std::int64_t>(), .kernel_size = any<tl::Sizes>(), .strides = any<tl::Sizes>(), .padding = any<tl::Padding>(), .data_format = any<tl::DataFormat>(), .dilation_rate = any<tl::Sizes>(), .depth_multiplier = any<std::int64_t>(), .activation = any<tl::ActivationFunction>(), .use_bias = any<bool>(), .depthwise_initializer = any<tl::Initializer>(), .pointwise_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .depthwise_regularizer = any<tl::Regularizer>(), .pointwise_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .depthwise_constraint = any<tl::Constraint>(), .pointwise_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::SeparableConvOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_530() {
  (void)sizeof(tl::layers::SeparableConvLayer);
  (void)tl::layers::SeparableConvLayer(any<const tl::layers::SeparableConvOptions &>(), any<int>());
  take<const tl::Variable &>(any<const tl::layers::SeparableConvLayer&>().depthwise_kernel());
  take<const tl::Variable &>(any<const tl::layers::SeparableConvLayer&>().pointwise_kernel());
  take<const tl::Variable &>(any<const tl::layers::SeparableConvLayer&>().bias());
  struct Derived : tl::layers::SeparableConvLayer {
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_531() { (void)sizeof(tl::layers::SeparableConv1D*); }
void use_532() { (void)sizeof(tl::layers::SeparableConv2D*); }
void use_533() {
  (void)sizeof(tl::layers::DropoutOptions);
  (void)tl::layers::DropoutOptions{.rate = any<double>(), .noise_shape = any<std::optional<tl::Shape>>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::DropoutOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_534() {
  (void)sizeof(tl::layers::DropoutLayer);
  take<tl::Layer&>(any<tl::layers::DropoutLayer&>());
  { (void)sizeof(tl::layers::DropoutLayer::Options*); }
  (void)tl::layers::DropoutLayer(any<tl::layers::DropoutOptions>());
  take<const tl::layers::DropoutOptions &>(any<const tl::layers::DropoutLayer&>().options());
}
void use_535() { (void)sizeof(tl::layers::Dropout*); }
void use_536() {
  take<tl::Tensor>(tl::einsum(any<std::string_view>(), any<tl::TensorSpan>()));
  take<tl::Tensor>(tl::einsum(any<std::string_view>(), any<tl::TensorSpan>(), any<const tl::CallSite &>()));
}
void use_537() {
  take<tl::Tensor>(tl::tensordot(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::Axes &>()));
  take<tl::Tensor>(tl::tensordot(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Axes &>(), any<const tl::Axes &>(), any<const tl::CallSite &>()));
}
void use_538() {
  take<tl::Tensor>(tl::tensordot(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::tensordot(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<int>()));
}
void use_539() {
  (void)sizeof(tl::layers::EinsumDenseOptions);
  (void)tl::layers::EinsumDenseOptions{.equation = any<std::string>(), .output_shape = any<tl::Shape>(), .activation = any<tl::ActivationFunction>(), .bias_axes = any<std::optional<std::string>>(), .kernel_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::EinsumDenseOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_540() {
  (void)sizeof(tl::layers::EinsumDenseLayer);
  (void)tl::layers::EinsumDenseLayer(any<const tl::layers::EinsumDenseOptions &>());
  take<const tl::Variable &>(any<const tl::layers::EinsumDenseLayer&>().kernel());
  take<const tl::Variable &>(any<const tl::layers::EinsumDenseLayer&>().bias());
}
void use_541() { (void)sizeof(tl::layers::EinsumDense*); }
void use_542() {
  (void)sizeof(tl::layers::EmbeddingOptions);
  (void)tl::layers::EmbeddingOptions{.input_dim = any<std::int64_t>(), .output_dim = any<std::int64_t>(), .embeddings_initializer = any<tl::Initializer>(), .embeddings_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .embeddings_constraint = any<tl::Constraint>(), .mask_zero = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::EmbeddingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_543() {
  (void)sizeof(tl::layers::EmbeddingLayer);
  (void)tl::layers::EmbeddingLayer(any<const tl::layers::EmbeddingOptions &>());
  take<const tl::Variable &>(any<const tl::layers::EmbeddingLayer&>().embeddings());
}
void use_544() { (void)sizeof(tl::layers::Embedding*); }
void use_545() {
  (void)sizeof(tl::layers::FlattenOptions);
  (void)tl::layers::FlattenOptions{.data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::FlattenOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_546() {
  (void)sizeof(tl::layers::FlattenLayer);
  take<tl::Layer&>(any<tl::layers::FlattenLayer&>());
  { (void)sizeof(tl::layers::FlattenLayer::Options*); }
  (void)tl::layers::FlattenLayer();
  (void)tl::layers::FlattenLayer(any<tl::layers::FlattenOptions>());
  take<const tl::layers::FlattenOptions &>(any<const tl::layers::FlattenLayer&>().options());
}
void use_547() { (void)sizeof(tl::layers::Flatten*); }
void use_548() {
  (void)sizeof(tl::InputOptions);
  (void)tl::InputOptions{.shape = any<tl::Shape>(), .batch_size = any<std::int64_t>(), .dtype = any<tl::DType>(), .name = any<std::string>()};
  (void)any<tl::InputOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_549() {
  take<tl::Tensor>(tl::Input(any<const tl::InputOptions &>()));
  take<tl::Tensor>(tl::Input(any<const tl::InputOptions &>(), any<tl::SourceLocation>()));
}
void use_550() { take<bool>(tl::is_symbolic(any<const tl::Tensor &>())); }
void use_551() {
  (void)sizeof(tl::layers::InputLayer);
  take<tl::Layer&>(any<tl::layers::InputLayer&>());
  { (void)sizeof(tl::layers::InputLayer::Options*); }
  (void)tl::layers::InputLayer(any<tl::InputOptions>());
  take<const tl::InputOptions &>(any<const tl::layers::InputLayer&>().options());
  take<tl::TensorSpec>(any<const tl::layers::InputLayer&>().spec());
  take<tl::Config>(any<const tl::layers::InputLayer&>().config());
}
void use_552() { take<tl::Tensor>(tl::input_of(any<const tl::Handle<tl::layers::InputLayer> &>())); }
void use_553() {
  (void)tl::MaskRules::keras3;
  (void)tl::MaskRules::keras2;
}
void use_554() { take<std::span<const std::string_view>>(tl::option_names(any<tl::MaskRules>())); }
void use_555() {
  (void)sizeof(tl::layers::MaskingOptions);
  (void)tl::layers::MaskingOptions{.mask_value = any<double>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::MaskingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_556() {
  (void)sizeof(tl::layers::MaskingLayer);
  (void)tl::layers::MaskingLayer(any<const tl::layers::MaskingOptions &>());
}
void use_557() { (void)sizeof(tl::layers::Masking*); }
void use_558() {
  (void)tl::layers::MergeKind::add;
  (void)tl::layers::MergeKind::subtract;
  (void)tl::layers::MergeKind::multiply;
  (void)tl::layers::MergeKind::average;
  (void)tl::layers::MergeKind::maximum;
  (void)tl::layers::MergeKind::minimum;
}
void use_559() {
  (void)sizeof(tl::layers::MergeOptions);
  (void)tl::layers::MergeOptions{.name = any<std::string>(), .trainable = any<bool>(), .mask_rules = any<tl::MaskRules>()};
  (void)any<tl::layers::MergeOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_560() {
  (void)sizeof(tl::layers::MergeLayer);
  (void)tl::layers::MergeLayer(any<const tl::layers::MergeOptions &>(), any<tl::layers::MergeKind>());
  struct Derived : tl::layers::MergeLayer {
    void build_all(const std::vector<tl::Shape> &) override { std::abort(); }
    std::vector<tl::Tensor> call_all(tl::TensorSpan, const tl::CallContext &) const override { std::abort(); }
    std::vector<tl::TensorSpec> infer_outputs(const std::vector<tl::TensorSpec> &, const tl::CallOptions &) override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_561() { (void)sizeof(tl::layers::Add*); }
void use_562() { (void)sizeof(tl::layers::Subtract*); }
void use_563() { (void)sizeof(tl::layers::Multiply*); }
void use_564() { (void)sizeof(tl::layers::Average*); }
void use_565() { (void)sizeof(tl::layers::Maximum*); }
void use_566() { (void)sizeof(tl::layers::Minimum*); }
void use_567() {
  (void)sizeof(tl::layers::ConcatenateOptions);
  (void)tl::layers::ConcatenateOptions{.axis = any<int>(), .name = any<std::string>(), .trainable = any<bool>(), .mask_rules = any<tl::MaskRules>()};
  (void)any<tl::layers::ConcatenateOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_568() {
  (void)sizeof(tl::layers::ConcatenateLayer);
  (void)tl::layers::ConcatenateLayer(any<const tl::layers::ConcatenateOptions &>());
}
void use_569() { (void)sizeof(tl::layers::Concatenate*); }
void use_570() {
  (void)sizeof(tl::layers::DotOptions);
  (void)tl::layers::DotOptions{.axes = any<tl::Axes>(), .normalize = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::DotOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_571() {
  (void)sizeof(tl::layers::DotLayer);
  (void)tl::layers::DotLayer(any<const tl::layers::DotOptions &>());
}
void use_572() { (void)sizeof(tl::layers::Dot*); }
void use_573() {
  (void)sizeof(tl::layers::MultiHeadAttentionOptions);
  (void)tl::layers::MultiHeadAttentionOptions{.num_heads = any<std::int64_t>(), .key_dim = any<std::int64_t>(), .value_dim = any<std::optional<std::int64_t>>(), .dropout = any<double>(), .use_bias = any<bool>(), .output_shape = any<std::optional<tl::Shape>>(), .attention_axes = any<std::optional<tl::Axes>>(), .sliding_window = any<std::optional<std::int64_t>>(), .kernel_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .use_gate = any<bool>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>(), .always_attends = any<bool>(), .consumes_masks = any<bool>()};
  (void)any<tl::layers::MultiHeadAttentionOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_574() {
  (void)sizeof(tl::layers::GroupQueryAttentionOptions);
  (void)tl::layers::GroupQueryAttentionOptions{.head_dim = any<std::int64_t>(), .num_query_heads = any<std::int64_t>(), .num_key_value_heads = any<std::int64_t>(), .dropout = any<double>(), .use_bias = any<bool>(), .sliding_window = any<std::optional<std::int64_t>>(), .kernel_initializer = any<tl::Initializer>(), .bias_initializer = any<tl::Initializer>(), .kernel_regularizer = any<tl::Regularizer>(), .bias_regularizer = any<tl::Regularizer>(), .activity_regularizer = any<tl::Regularizer>(), .kernel_constraint = any<tl::Constraint>(), .bias_constraint = any<tl::Constraint>(), .use_gate = any<bool>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::GroupQueryAttentionOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_575() {
  (void)sizeof(tl::layers::ProjectedAttention);
  take<tl::Layer&>(any<tl::layers::ProjectedAttention&>());
  take<const tl::LayerHandle &>(any<const tl::layers::ProjectedAttention&>().query_dense());
  take<const tl::LayerHandle &>(any<const tl::layers::ProjectedAttention&>().key_dense());
  take<const tl::LayerHandle &>(any<const tl::layers::ProjectedAttention&>().value_dense());
  take<const tl::LayerHandle &>(any<const tl::layers::ProjectedAttention&>().output_dense());
  struct Derived : tl::layers::ProjectedAttention {
    void build_all(const std::vector<tl::Shape> &) override { std::abort(); }
    std::vector<tl::Tensor> call_all(tl::TensorSpan, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_576() {
  (void)sizeof(tl::layers::MultiHeadAttentionLayer);
  take<tl::layers::ProjectedAttention&>(any<tl::layers::MultiHeadAttentionLayer&>());
  { (void)sizeof(tl::layers::MultiHeadAttentionLayer::Options*); }
  (void)tl::layers::MultiHeadAttentionLayer(any<const tl::layers::MultiHeadAttentionOptions &>());
  take<const tl::layers::MultiHeadAttentionOptions &>(any<const tl::layers::MultiHeadAttentionLayer&>().options());
}
void use_577() { (void)sizeof(tl::layers::MultiHeadAttention*); }
void use_578() {
  (void)sizeof(tl::layers::GroupQueryAttentionLayer);
  take<tl::layers::ProjectedAttention&>(any<tl::layers::GroupQueryAttentionLayer&>());
  { (void)sizeof(tl::layers::GroupQueryAttentionLayer::Options*); }
  (void)tl::layers::GroupQueryAttentionLayer(any<const tl::layers::GroupQueryAttentionOptions &>());
  take<const tl::layers::GroupQueryAttentionOptions &>(any<const tl::layers::GroupQueryAttentionLayer&>().options());
}
void use_579() { (void)sizeof(tl::layers::GroupQueryAttention*); }
void use_580() {
  (void)sizeof(tl::layers::LayerNormalizationOptions);
  (void)tl::layers::LayerNormalizationOptions{.axis = any<tl::Axes>(), .epsilon = any<double>(), .center = any<bool>(), .scale = any<bool>(), .beta_initializer = any<tl::Initializer>(), .gamma_initializer = any<tl::Initializer>(), .beta_regularizer = any<tl::Regularizer>(), .gamma_regularizer = any<tl::Regularizer>(), .beta_constraint = any<tl::Constraint>(), .gamma_constraint = any<tl::Constraint>(), .rms_scaling = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::LayerNormalizationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_581() {
  (void)sizeof(tl::layers::LayerNormalizationLayer);
  (void)tl::layers::LayerNormalizationLayer(any<const tl::layers::LayerNormalizationOptions &>());
  take<const tl::Variable &>(any<const tl::layers::LayerNormalizationLayer&>().gamma());
  take<const tl::Variable &>(any<const tl::layers::LayerNormalizationLayer&>().beta());
}
void use_582() { (void)sizeof(tl::layers::LayerNormalization*); }
void use_583() {
  (void)sizeof(tl::layers::GroupNormalizationOptions);
  (void)tl::layers::GroupNormalizationOptions{.groups = any<std::int64_t>(), .axis = any<int>(), .epsilon = any<double>(), .center = any<bool>(), .scale = any<bool>(), .beta_initializer = any<tl::Initializer>(), .gamma_initializer = any<tl::Initializer>(), .beta_regularizer = any<tl::Regularizer>(), .gamma_regularizer = any<tl::Regularizer>(), .beta_constraint = any<tl::Constraint>(), .gamma_constraint = any<tl::Constraint>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::GroupNormalizationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_584() {
  (void)sizeof(tl::layers::GroupNormalizationLayer);
  (void)tl::layers::GroupNormalizationLayer(any<const tl::layers::GroupNormalizationOptions &>());
  take<const tl::Variable &>(any<const tl::layers::GroupNormalizationLayer&>().gamma());
  take<const tl::Variable &>(any<const tl::layers::GroupNormalizationLayer&>().beta());
}
void use_585() { (void)sizeof(tl::layers::GroupNormalization*); }
void use_586() {
  (void)sizeof(tl::layers::RMSNormalizationOptions);
  (void)tl::layers::RMSNormalizationOptions{.axis = any<tl::Axes>(), .epsilon = any<double>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RMSNormalizationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_587() {
  (void)sizeof(tl::layers::RMSNormalizationLayer);
  (void)tl::layers::RMSNormalizationLayer(any<const tl::layers::RMSNormalizationOptions &>());
  take<const tl::Variable &>(any<const tl::layers::RMSNormalizationLayer&>().scale());
}
void use_588() { (void)sizeof(tl::layers::RMSNormalization*); }
void use_589() {
  (void)sizeof(tl::layers::UnitNormalizationOptions);
  (void)tl::layers::UnitNormalizationOptions{.axis = any<tl::Axes>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::UnitNormalizationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_590() {
  (void)sizeof(tl::layers::UnitNormalizationLayer);
  (void)tl::layers::UnitNormalizationLayer(any<const tl::layers::UnitNormalizationOptions &>());
}
void use_591() { (void)sizeof(tl::layers::UnitNormalization*); }
void use_592() {
  (void)sizeof(tl::PoolOptions);
  (void)tl::PoolOptions{.pool_size = any<tl::Sizes>(), .strides = any<tl::Sizes>(), .padding = any<tl::Padding>()};
}
void use_593() {
  take<tl::Tensor>(tl::max_pool(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::max_pool(any<const tl::Tensor &>(), any<const tl::PoolOptions &>(), any<const tl::CallSite &>()));
}
void use_594() {
  take<tl::Tensor>(tl::max_pool1d(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::max_pool1d(any<const tl::Tensor &>(), any<const tl::PoolOptions &>(), any<const tl::CallSite &>()));
}
void use_595() {
  take<tl::Tensor>(tl::max_pool2d(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::max_pool2d(any<const tl::Tensor &>(), any<const tl::PoolOptions &>(), any<const tl::CallSite &>()));
}
void use_596() {
  take<tl::Tensor>(tl::max_pool3d(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::max_pool3d(any<const tl::Tensor &>(), any<const tl::PoolOptions &>(), any<const tl::CallSite &>()));
}
void use_597() {
  take<tl::Tensor>(tl::average_pool(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::average_pool(any<const tl::Tensor &>(), any<const tl::PoolOptions &>(), any<const tl::CallSite &>()));
}
void use_598() {
  take<tl::Tensor>(tl::average_pool1d(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::average_pool1d(any<const tl::Tensor &>(), any<const tl::PoolOptions &>(), any<const tl::CallSite &>()));
}
void use_599() {
  take<tl::Tensor>(tl::average_pool2d(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::average_pool2d(any<const tl::Tensor &>(), any<const tl::PoolOptions &>(), any<const tl::CallSite &>()));
}
void use_600() {
  take<tl::Tensor>(tl::average_pool3d(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::average_pool3d(any<const tl::Tensor &>(), any<const tl::PoolOptions &>(), any<const tl::CallSite &>()));
}
void use_601() {
  (void)tl::layers::PoolingKind::max;
  (void)tl::layers::PoolingKind::average;
}
void use_602() {
  (void)sizeof(tl::layers::PoolingOptions);
  (void)tl::layers::PoolingOptions{.pool_size = any<tl::Sizes>(), .strides = any<tl::Sizes>(), .padding = any<tl::Padding>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::PoolingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_603() {
  (void)sizeof(tl::layers::PoolingLayer);
  (void)tl::layers::PoolingLayer(any<const tl::layers::PoolingOptions &>(), any<int>(), any<tl::layers::PoolingKind>());
  struct Derived : tl::layers::PoolingLayer {
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_604() { (void)sizeof(tl::layers::MaxPooling1D*); }
void use_605() { (void)sizeof(tl::layers::MaxPooling2D*); }
void use_606() { (void)sizeof(tl::layers::MaxPooling3D*); }
void use_607() { (void)sizeof(tl::layers::AveragePooling1D*); }
void use_608() { (void)sizeof(tl::layers::AveragePooling2D*); }
void use_609() { (void)sizeof(tl::layers::AveragePooling3D*); }
void use_610() {
  (void)sizeof(tl::layers::GlobalPoolingOptions);
  (void)tl::layers::GlobalPoolingOptions{.data_format = any<tl::DataFormat>(), .keepdims = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::GlobalPoolingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_611() {
  (void)sizeof(tl::layers::GlobalPoolingLayer);
  (void)tl::layers::GlobalPoolingLayer(any<const tl::layers::GlobalPoolingOptions &>(), any<int>(), any<tl::layers::PoolingKind>());
  struct Derived : tl::layers::GlobalPoolingLayer {
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_612() { (void)sizeof(tl::layers::GlobalMaxPooling1D*); }
void use_613() { (void)sizeof(tl::layers::GlobalMaxPooling2D*); }
void use_614() { (void)sizeof(tl::layers::GlobalMaxPooling3D*); }
void use_615() { (void)sizeof(tl::layers::GlobalAveragePooling1D*); }
void use_616() { (void)sizeof(tl::layers::GlobalAveragePooling2D*); }
void use_617() { (void)sizeof(tl::layers::GlobalAveragePooling3D*); }
void use_618() {
  (void)sizeof(tl::layers::AdaptivePoolingOptions);
  (void)tl::layers::AdaptivePoolingOptions{.output_size = any<tl::Sizes>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::AdaptivePoolingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_619() {
  (void)sizeof(tl::layers::AdaptivePoolingLayer);
  (void)tl::layers::AdaptivePoolingLayer(any<const tl::layers::AdaptivePoolingOptions &>(), any<int>(), any<tl::layers::PoolingKind>());
  struct Derived : tl::layers::AdaptivePoolingLayer {
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_620() { (void)sizeof(tl::layers::AdaptiveMaxPooling1D*); }
void use_621() { (void)sizeof(tl::layers::AdaptiveMaxPooling2D*); }
void use_622() { (void)sizeof(tl::layers::AdaptiveMaxPooling3D*); }
void use_623() { (void)sizeof(tl::layers::AdaptiveAveragePooling1D*); }
void use_624() { (void)sizeof(tl::layers::AdaptiveAveragePooling2D*); }
void use_625() { (void)sizeof(tl::layers::AdaptiveAveragePooling3D*); }
void use_626() { using tl::register_layer; }
void use_627() { take<bool>(tl::is_layer_registered(any<std::string_view>())); }
void use_628() { take<std::vector<std::string>>(tl::registered_layers()); }
void use_629() { take<tl::Config>(tl::layers::serialize(any<const tl::Layer &>())); }
void use_630() { take<tl::LayerHandle>(tl::layers::deserialize(any<const tl::Config &>())); }
void use_631() { take<tl::LayerHandle>(tl::layers::deserialize(any<std::string_view>(), any<const tl::Config &>())); }
void use_632() {
  (void)sizeof(tl::layers::SpatialDropoutOptions);
  (void)tl::layers::SpatialDropoutOptions{.rate = any<double>(), .data_format = any<tl::DataFormat>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::SpatialDropoutOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_633() {
  (void)sizeof(tl::layers::SpatialDropoutLayer);
  (void)tl::layers::SpatialDropoutLayer(any<const tl::layers::SpatialDropoutOptions &>(), any<int>());
  take<tl::Config>(any<const tl::layers::SpatialDropoutLayer&>().config());
  struct Derived : tl::layers::SpatialDropoutLayer {
    tl::Config config() const override { std::abort(); }
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_634() { (void)sizeof(tl::layers::SpatialDropout1D*); }
void use_635() { (void)sizeof(tl::layers::SpatialDropout2D*); }
void use_636() { (void)sizeof(tl::layers::SpatialDropout3D*); }
void use_637() {
  (void)sizeof(tl::layers::GaussianNoiseOptions);
  (void)tl::layers::GaussianNoiseOptions{.stddev = any<double>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::GaussianNoiseOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_638() {
  (void)sizeof(tl::layers::GaussianNoiseLayer);
  (void)tl::layers::GaussianNoiseLayer(any<const tl::layers::GaussianNoiseOptions &>());
}
void use_639() { (void)sizeof(tl::layers::GaussianNoise*); }
void use_640() {
  (void)sizeof(tl::layers::GaussianDropoutOptions);
  (void)tl::layers::GaussianDropoutOptions{.rate = any<double>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::GaussianDropoutOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_641() {
  (void)sizeof(tl::layers::GaussianDropoutLayer);
  (void)tl::layers::GaussianDropoutLayer(any<const tl::layers::GaussianDropoutOptions &>());
}
void use_642() { (void)sizeof(tl::layers::GaussianDropout*); }
void use_643() {
  (void)sizeof(tl::layers::AlphaDropoutOptions);
  (void)tl::layers::AlphaDropoutOptions{.rate = any<double>(), .noise_shape = any<std::optional<tl::Shape>>(), .seed = any<std::optional<std::int64_t>>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::AlphaDropoutOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_644() {
  (void)sizeof(tl::layers::AlphaDropoutLayer);
  (void)tl::layers::AlphaDropoutLayer(any<const tl::layers::AlphaDropoutOptions &>());
}
void use_645() { (void)sizeof(tl::layers::AlphaDropout*); }
void use_646() {
  (void)sizeof(tl::layers::ActivityRegularizationOptions);
  (void)tl::layers::ActivityRegularizationOptions{.l1 = any<double>(), .l2 = any<double>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ActivityRegularizationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_647() {
  (void)sizeof(tl::layers::ActivityRegularizationLayer);
  (void)tl::layers::ActivityRegularizationLayer(any<const tl::layers::ActivityRegularizationOptions &>());
}
void use_648() { (void)sizeof(tl::layers::ActivityRegularization*); }
void use_649() {
  (void)sizeof(tl::layers::Numbers);
  (void)tl::layers::Numbers();
  (void)tl::layers::Numbers(any<double>());
  (void)tl::layers::Numbers(any<std::initializer_list<double>>());
  (void)tl::layers::Numbers(any<const tl::Tensor &>());
  take<const tl::Tensor &>(any<const tl::layers::Numbers&>().tensor());
}
void use_650() {
  (void)sizeof(tl::layers::RescalingOptions);
  (void)tl::layers::RescalingOptions{.scale = any<tl::layers::Numbers>(), .offset = any<tl::layers::Numbers>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RescalingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_651() {
  (void)sizeof(tl::layers::RescalingLayer);
  (void)tl::layers::RescalingLayer(any<const tl::layers::RescalingOptions &>());
}
void use_652() { (void)sizeof(tl::layers::Rescaling*); }
void use_653() {
  (void)sizeof(tl::layers::NormalizationOptions);
  (void)tl::layers::NormalizationOptions{.axis = any<tl::Axes>(), .mean = any<tl::layers::Numbers>(), .variance = any<tl::layers::Numbers>(), .invert = any<bool>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::NormalizationOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_654() {
  (void)sizeof(tl::layers::NormalizationLayer);
  (void)tl::layers::NormalizationLayer(any<const tl::layers::NormalizationOptions &>());
  (void)any<tl::layers::NormalizationLayer&>().adapt(any<const tl::Tensor &>());
  take<tl::Tensor>(any<const tl::layers::NormalizationLayer&>().mean());
  take<tl::Tensor>(any<const tl::layers::NormalizationLayer&>().variance());
}
void use_655() { (void)sizeof(tl::layers::Normalization*); }
void use_656() {
  (void)sizeof(tl::layers::ReshapeOptions);
  (void)tl::layers::ReshapeOptions{.target_shape = any<tl::Sizes>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ReshapeOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_657() {
  (void)sizeof(tl::layers::ReshapeLayer);
  (void)tl::layers::ReshapeLayer(any<const tl::layers::ReshapeOptions &>());
}
void use_658() { (void)sizeof(tl::layers::Reshape*); }
void use_659() {
  (void)sizeof(tl::layers::PermuteOptions);
  (void)tl::layers::PermuteOptions{.dims = any<tl::Axes>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::PermuteOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_660() {
  (void)sizeof(tl::layers::PermuteLayer);
  (void)tl::layers::PermuteLayer(any<const tl::layers::PermuteOptions &>());
}
void use_661() { (void)sizeof(tl::layers::Permute*); }
void use_662() {
  (void)sizeof(tl::layers::RepeatVectorOptions);
  (void)tl::layers::RepeatVectorOptions{.n = any<std::int64_t>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::RepeatVectorOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_663() {
  (void)sizeof(tl::layers::RepeatVectorLayer);
  (void)tl::layers::RepeatVectorLayer(any<const tl::layers::RepeatVectorOptions &>());
}
void use_664() { (void)sizeof(tl::layers::RepeatVector*); }
void use_665() {
  (void)sizeof(tl::layers::IdentityOptions);
  (void)tl::layers::IdentityOptions{.name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::IdentityOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_666() {
  (void)sizeof(tl::layers::IdentityLayer);
  (void)tl::layers::IdentityLayer(any<const tl::layers::IdentityOptions &>());
}
void use_667() { (void)sizeof(tl::layers::Identity*); }
void use_668() {
  (void)sizeof(tl::layers::ResizingOptions);
  (void)tl::layers::ResizingOptions{.height = any<std::int64_t>(), .width = any<std::int64_t>(), .interpolation = any<tl::Interpolation>(), .crop_to_aspect_ratio = any<bool>(), .pad_to_aspect_ratio = any<bool>(), .fill_value = any<double>(), .antialias = any<bool>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ResizingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_669() {
  (void)sizeof(tl::layers::ResizingLayer);
  (void)tl::layers::ResizingLayer(any<const tl::layers::ResizingOptions &>());
}
void use_670() { (void)sizeof(tl::layers::Resizing*); }
void use_671() {
  (void)sizeof(tl::layers::CenterCropOptions);
  (void)tl::layers::CenterCropOptions{.height = any<std::int64_t>(), .width = any<std::int64_t>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::CenterCropOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_672() {
  (void)sizeof(tl::layers::CenterCropLayer);
  (void)tl::layers::CenterCropLayer(any<const tl::layers::CenterCropOptions &>());
}
void use_673() { (void)sizeof(tl::layers::CenterCrop*); }
void use_674() {
  (void)sizeof(tl::layers::Margins);
  (void)tl::layers::Margins();
  (void)tl::layers::Margins(any<std::int64_t>());
  (void)tl::layers::Margins(any<std::initializer_list<std::int64_t>>());
  (void)tl::layers::Margins(any<std::initializer_list<tl::PadWidth>>());
  take<tl::PadWidth>(any<const tl::layers::Margins&>().operator[](any<int>()));
  take<tl::layers::Margins>(any<const tl::layers::Margins&>().completed(any<std::string_view>(), any<int>(), any<std::int64_t>()));
}
void use_675() {
  (void)sizeof(tl::layers::ZeroPaddingOptions);
  (void)tl::layers::ZeroPaddingOptions{.padding = any<tl::layers::Margins>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::ZeroPaddingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_676() {
  (void)sizeof(tl::layers::ZeroPaddingLayer);
  (void)tl::layers::ZeroPaddingLayer(any<const tl::layers::ZeroPaddingOptions &>(), any<int>());
  struct Derived : tl::layers::ZeroPaddingLayer {
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_677() { (void)sizeof(tl::layers::ZeroPadding1D*); }
void use_678() { (void)sizeof(tl::layers::ZeroPadding2D*); }
void use_679() { (void)sizeof(tl::layers::ZeroPadding3D*); }
void use_680() {
  (void)sizeof(tl::layers::CroppingOptions);
  (void)tl::layers::CroppingOptions{.cropping = any<tl::layers::Margins>(), .data_format = any<tl::DataFormat>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::CroppingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_681() {
  (void)sizeof(tl::layers::CroppingLayer);
  (void)tl::layers::CroppingLayer(any<const tl::layers::CroppingOptions &>(), any<int>());
  take<tl::Config>(any<const tl::layers::CroppingLayer&>().config());
  struct Derived : tl::layers::CroppingLayer {
    tl::Config config() const override { std::abort(); }
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    std::vector<tl::TensorSpec> infer_outputs(const std::vector<tl::TensorSpec> &, const tl::CallOptions &) override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_682() { (void)sizeof(tl::layers::Cropping1D*); }
void use_683() { (void)sizeof(tl::layers::Cropping2D*); }
void use_684() { (void)sizeof(tl::layers::Cropping3D*); }
void use_685() {
  (void)sizeof(tl::layers::UpSamplingOptions);
  (void)tl::layers::UpSamplingOptions{.size = any<tl::Sizes>(), .data_format = any<tl::DataFormat>(), .interpolation = any<tl::Interpolation>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::UpSamplingOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_686() {
  (void)sizeof(tl::layers::UpSamplingLayer);
  (void)tl::layers::UpSamplingLayer(any<const tl::layers::UpSamplingOptions &>(), any<int>());
  take<tl::Config>(any<const tl::layers::UpSamplingLayer&>().config());
  struct Derived : tl::layers::UpSamplingLayer {
    tl::Config config() const override { std::abort(); }
    void build(const tl::Shape &) override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::CallContext &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_687() { (void)sizeof(tl::layers::UpSampling1D*); }
void use_688() { (void)sizeof(tl::layers::UpSampling2D*); }
void use_689() { (void)sizeof(tl::layers::UpSampling3D*); }
void use_690() {
  (void)tl::layers::MergeMode::concat;
  (void)tl::layers::MergeMode::sum;
  (void)tl::layers::MergeMode::mul;
  (void)tl::layers::MergeMode::ave;
}
void use_691() { take<std::span<const std::string_view>>(tl::layers::option_names(any<tl::layers::MergeMode>())); }
void use_692() {
  (void)sizeof(tl::layers::BidirectionalOptions);
  (void)tl::layers::BidirectionalOptions{.layer = any<tl::LayerHandle>(), .merge_mode = any<std::optional<tl::layers::MergeMode>>(), .backward_layer = any<tl::LayerHandle>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::BidirectionalOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_693() {
  (void)sizeof(tl::layers::BidirectionalLayer);
  take<tl::Layer&>(any<tl::layers::BidirectionalLayer&>());
  { (void)sizeof(tl::layers::BidirectionalLayer::Options*); }
  (void)tl::layers::BidirectionalLayer(any<const tl::layers::BidirectionalOptions &>());
  take<const tl::LayerHandle &>(any<const tl::layers::BidirectionalLayer&>().forward_layer());
  take<const tl::LayerHandle &>(any<const tl::layers::BidirectionalLayer&>().backward_layer());
  take<tl::Config>(any<const tl::layers::BidirectionalLayer&>().config());
}
void use_694() { (void)sizeof(tl::layers::Bidirectional*); }
void use_695() {
  (void)sizeof(tl::layers::TimeDistributedOptions);
  (void)tl::layers::TimeDistributedOptions{.layer = any<tl::LayerHandle>(), .mask_rules = any<tl::MaskRules>(), .name = any<std::string>(), .trainable = any<bool>()};
  (void)any<tl::layers::TimeDistributedOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_696() {
  (void)sizeof(tl::layers::TimeDistributedLayer);
  (void)tl::layers::TimeDistributedLayer(any<const tl::layers::TimeDistributedOptions &>());
}
void use_697() { (void)sizeof(tl::layers::TimeDistributed*); }
void use_698() {
  (void)sizeof(tl::Network);
  take<tl::Layer&>(any<tl::Network&>());
  { (void)sizeof(tl::Network::HandleBase*); }
  struct Derived : tl::Network {
    std::vector<std::string> output_names() const override { std::abort(); }
    void use_protected() {
      (void)forget_graphs();
    }
  };
  any<Derived&>().use_protected();
}
void use_699() {
  (void)sizeof(tl::Topology);
  (void)tl::Topology{.nodes = any<std::vector<tl::Topology::Node>>(), .input_count = any<std::size_t>(), .outputs = any<std::vector<tl::Topology::Source>>(), .operations = any<std::vector<std::size_t>>()};
  { (void)sizeof(tl::Topology::Source); (void)tl::Topology::Source{.node = any<std::optional<std::size_t>>(), .output = any<std::size_t>(), .variable = any<tl::Variable>(), .constant = any<tl::Tensor>()}; }
  { (void)sizeof(tl::Topology::Argument); (void)tl::Topology::Argument{.name = any<std::string>(), .values = any<std::vector<tl::Topology::Source>>()}; }
  { (void)sizeof(tl::Topology::Node); (void)tl::Topology::Node{.layer = any<tl::LayerHandle>(), .op = {}, .name = any<std::string>(), .call_index = any<std::size_t>(), .inputs = any<std::vector<tl::Topology::Source>>(), .training = any<std::optional<bool>>(), .arguments = any<tl::Config>(), .tensors = any<std::vector<tl::Topology::Argument>>(), .outputs = any<std::vector<tl::TensorSpec>>(), .location = any<tl::SourceLocation>()}; take<std::string>(any<const tl::Topology::Node&>().op_type()); take<tl::Config>(any<const tl::Topology::Node&>().op_attributes()); }
}
void use_700() {
  (void)sizeof(tl::Logs);
  { (void)sizeof(tl::Logs::Entry); (void)tl::Logs::Entry{.name = any<std::string>(), .value = any<double>()}; }
  (void)any<tl::Logs&>().set(any<std::string_view>(), any<double>());
  take<double>(any<const tl::Logs&>().at(any<std::string_view>()));
  take<const double *>(any<const tl::Logs&>().find(any<std::string_view>()));
  take<bool>(any<const tl::Logs&>().contains(any<std::string_view>()));
  take<bool>(any<const tl::Logs&>().empty());
  take<std::size_t>(any<const tl::Logs&>().size());
  take<__gnu_cxx::__normal_iterator<const tl::Logs::Entry *, std::vector<tl::Logs::Entry>>>(any<const tl::Logs&>().begin());
  take<__gnu_cxx::__normal_iterator<const tl::Logs::Entry *, std::vector<tl::Logs::Entry>>>(any<const tl::Logs&>().end());
}
void use_701() { take<std::string>(tl::to_string(any<const tl::Logs &>())); }
void use_702() {
  (void)sizeof(tl::History);
  { (void)sizeof(tl::History::Entry); (void)tl::History::Entry{.name = any<std::string>(), .values = any<std::vector<double>>()}; }
  (void)any<tl::History&>().append(any<std::int64_t>(), any<const tl::Logs &>());
  take<const std::vector<double> &>(any<const tl::History&>().at(any<std::string_view>()));
  take<bool>(any<const tl::History&>().contains(any<std::string_view>()));
  take<const std::vector<std::int64_t> &>(any<const tl::History&>().epochs());
  take<__gnu_cxx::__normal_iterator<const tl::History::Entry *, std::vector<tl::History::Entry>>>(any<const tl::History&>().begin());
  take<__gnu_cxx::__normal_iterator<const tl::History::Entry *, std::vector<tl::History::Entry>>>(any<const tl::History&>().end());
}
void use_703() {
  (void)tl::Reduction::sum_over_batch_size;
  (void)tl::Reduction::sum;
  (void)tl::Reduction::none;
  (void)tl::Reduction::mean_with_sample_weight;
}
void use_704() {
  (void)sizeof(tl::Loss);
  { (void)tl::Loss::kind; }
  take<tl::Tensor>(any<const tl::Loss&>().operator()(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(any<const tl::Loss&>().operator()(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(any<const tl::Loss&>().per_sample(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<const std::string &>(any<const tl::Loss&>().name());
  take<tl::Reduction>(any<const tl::Loss&>().reduction());
  take<std::string_view>(any<const tl::Loss&>().class_name());
  take<tl::Config>(any<const tl::Loss&>().config());
  struct Derived : tl::Loss {
    std::string_view class_name() const override { std::abort(); }
    tl::Config config() const override { std::abort(); }
    tl::Tensor call(const tl::Tensor &, const tl::Tensor &) const override { std::abort(); }
    bool takes_labels() const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_705() { (void)sizeof(tl::SampleFunction*); }
void use_706() {
  (void)sizeof(tl::LossHandle);
  (void)tl::LossHandle();
  (void)tl::LossHandle(any<const std::string &>());
  (void)tl::LossHandle(any<const char *>());
  take<tl::Tensor>(any<const tl::LossHandle&>().operator()(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(any<const tl::LossHandle&>().operator()(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
}
void use_707() { take<tl::LossHandle>(tl::losses::deserialize(any<const tl::Config &>())); }
void use_708() { take<tl::Config>(tl::losses::serialize(any<const tl::Loss &>())); }
void use_709() { (void)tl::register_loss(any<const std::string &>(), any<std::function<tl::LossHandle (const tl::Config &)>>()); }
void use_710() {
  (void)tl::Direction::automatic;
  (void)tl::Direction::min;
  (void)tl::Direction::max;
}
void use_711() {
  (void)sizeof(tl::Metric);
  { (void)tl::Metric::kind; }
  (void)any<const tl::Metric&>().update_state(any<const tl::Tensor &>(), any<const tl::Tensor &>());
  (void)any<const tl::Metric&>().update_state(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>());
  take<tl::Tensor>(any<const tl::Metric&>().result());
  (void)any<const tl::Metric&>().reset_state();
  (void)any<const tl::Metric&>().log(any<tl::Logs &>(), any<std::string_view>());
  take<const std::string &>(any<const tl::Metric&>().name());
  take<const std::vector<tl::Variable> &>(any<const tl::Metric&>().variables());
  take<tl::Direction>(any<const tl::Metric&>().direction());
  take<std::string_view>(any<const tl::Metric&>().class_name());
  take<tl::Config>(any<const tl::Metric&>().config());
  struct Derived : tl::Metric {
    tl::Tensor result() const override { std::abort(); }
    void log(tl::Logs &, std::string_view) const override { std::abort(); }
    tl::Direction direction() const override { std::abort(); }
    std::string_view class_name() const override { std::abort(); }
    tl::Config config() const override { std::abort(); }
    void accumulate(const tl::Tensor &, const tl::Tensor &, const tl::Tensor &) const override { std::abort(); }
    void use_protected() {
      take<tl::Variable>(state(any<std::string_view>()));
      take<tl::Variable>(state(any<std::string_view>(), any<const tl::Shape &>(), any<tl::DType>()));
    }
  };
  any<Derived&>().use_protected();
}
void use_712() {
  (void)sizeof(tl::MetricHandle);
  (void)tl::MetricHandle();
  (void)tl::MetricHandle(any<const std::string &>());
  (void)tl::MetricHandle(any<const char *>());
  (void)tl::MetricHandle(any<const tl::LossHandle &>());
  take<tl::MetricHandle>(any<const tl::MetricHandle&>().clone());
}
void use_713() {
  (void)sizeof(tl::metrics::MeanOptions);
  (void)tl::metrics::MeanOptions{.name = any<std::string>()};
}
void use_714() {
  (void)sizeof(tl::metrics::Mean);
  take<tl::Metric&>(any<tl::metrics::Mean&>());
  (void)tl::metrics::Mean();
  (void)tl::metrics::Mean(any<tl::metrics::MeanOptions>());
  (void)any<const tl::metrics::Mean&>().add(any<const tl::Tensor &>());
  (void)any<const tl::metrics::Mean&>().add(any<const tl::Tensor &>(), any<const tl::Tensor &>());
  take<double>(any<const tl::metrics::Mean&>().value());
  take<tl::Tensor>(any<const tl::metrics::Mean&>().result());
  (void)any<const tl::metrics::Mean&>().log(any<tl::Logs &>(), any<std::string_view>());
  take<std::string_view>(any<const tl::metrics::Mean&>().class_name());
  struct Derived : tl::metrics::Mean {
    double value() const override { std::abort(); }
    tl::Tensor result() const override { std::abort(); }
    void log(tl::Logs &, std::string_view) const override { std::abort(); }
    std::string_view class_name() const override { std::abort(); }
    void accumulate(const tl::Tensor &, const tl::Tensor &, const tl::Tensor &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_715() { take<tl::MetricHandle>(tl::metrics::deserialize(any<const tl::Config &>())); }
void use_716() { take<tl::Config>(tl::metrics::serialize(any<const tl::Metric &>())); }
void use_717() { (void)tl::register_metric(any<const std::string &>(), any<std::function<tl::MetricHandle (const tl::Config &)>>()); }
void use_718() {
  (void)sizeof(tl::Schedule);
  { (void)tl::Schedule::kind; }
  take<tl::Tensor>(any<const tl::Schedule&>().operator()(any<const tl::Tensor &>()));
  take<double>(any<const tl::Schedule&>().operator()(any<std::int64_t>()));
  take<std::string_view>(any<const tl::Schedule&>().class_name());
  take<tl::Config>(any<const tl::Schedule&>().config());
  struct Derived : tl::Schedule {
    std::string_view class_name() const override { std::abort(); }
    tl::Config config() const override { std::abort(); }
    tl::Tensor call(const tl::Tensor &) const override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_719() {
  (void)sizeof(tl::LearningRate);
  (void)tl::LearningRate();
  (void)tl::LearningRate(any<double>());
  take<bool>(any<const tl::LearningRate&>().is_schedule());
  take<double>(any<const tl::LearningRate&>().constant());
}
void use_720() { take<tl::LearningRate>(tl::schedules::deserialize(any<const tl::Config &>())); }
void use_721() { take<tl::Config>(tl::schedules::serialize(any<const tl::LearningRate &>())); }
void use_722() { (void)tl::register_schedule(any<const std::string &>(), any<std::function<tl::LearningRate (const tl::Config &)>>()); }
void use_723() {
  (void)sizeof(tl::OptimizerOptions);
  (void)tl::OptimizerOptions{.learning_rate = any<tl::LearningRate>(), .weight_decay = any<std::optional<double>>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>(), .decay = any<double>()};
}
void use_724() {
  (void)sizeof(tl::Optimizer);
  { (void)tl::Optimizer::kind; }
  (void)any<const tl::Optimizer&>().apply(any<tl::TensorSpan>(), any<const std::vector<tl::Variable> &>());
  (void)any<const tl::Optimizer&>().build(any<const std::vector<tl::Variable> &>());
  take<bool>(any<const tl::Optimizer&>().built());
  take<double>(any<const tl::Optimizer&>().learning_rate());
  (void)any<const tl::Optimizer&>().set_learning_rate(any<double>());
  take<const tl::Variable &>(any<const tl::Optimizer&>().iterations());
  (void)any<const tl::Optimizer&>().exclude_from_weight_decay(any<const std::vector<tl::Variable> &>());
  (void)any<const tl::Optimizer&>().exclude_names_from_weight_decay(any<const std::vector<std::string> &>());
  take<std::vector<tl::Variable>>(any<const tl::Optimizer&>().variables());
  take<std::vector<tl::Variable>>(any<const tl::Optimizer&>().variables(any<const std::vector<tl::Variable> &>()));
  take<const std::vector<std::string> &>(any<const tl::Optimizer&>().slot_names());
  take<tl::Variable>(any<const tl::Optimizer&>().slot(any<const tl::Variable &>(), any<std::string_view>()));
  take<const std::vector<tl::Variable> &>(any<const tl::Optimizer&>().shared_state());
  take<const std::string &>(any<const tl::Optimizer&>().name());
  take<const tl::OptimizerOptions &>(any<const tl::Optimizer&>().common_options());
  take<std::string_view>(any<const tl::Optimizer&>().class_name());
  take<tl::Config>(any<const tl::Optimizer&>().config());
  struct Derived : tl::Optimizer {
    std::string_view class_name() const override { std::abort(); }
    tl::Config config() const override { std::abort(); }
    std::vector<tl::Tensor> begin_step(const tl::Tensor &, const tl::Tensor &) const override { std::abort(); }
    void update(const tl::Optimizer::Update &) const override { std::abort(); }
    void use_protected() {
      (void)add_slots(any<const std::vector<std::string> &>());
      (void)add_slots(any<const std::vector<std::string> &>(), any<double>());
      take<tl::Variable>(add_shared_state(any<const std::string &>(), any<double>()));
    }
  };
  any<Derived&>().use_protected();
}
void use_725() {
  (void)sizeof(tl::OptimizerHandle);
  (void)tl::OptimizerHandle();
  (void)tl::OptimizerHandle(any<const std::string &>());
  (void)tl::OptimizerHandle(any<const char *>());
}
void use_726() { take<tl::OptimizerHandle>(tl::optimizers::deserialize(any<const tl::Config &>())); }
void use_727() { take<tl::Config>(tl::optimizers::serialize(any<const tl::Optimizer &>())); }
void use_728() { (void)tl::register_optimizer(any<const std::string &>(), any<std::function<tl::OptimizerHandle (const tl::Config &)>>()); }
void use_729() {
  (void)sizeof(tl::DistributedError);
  { (void)tl::DistributedError::kind; }
}
void use_730() {
  (void)sizeof(tl::StrategyOptions);
  (void)tl::StrategyOptions{.name = any<std::string>(), .num_devices = any<int>(), .all_reduce_alg = any<std::string>(), .num_packs = any<std::optional<int>>(), .shard_data = any<bool>()};
}
void use_731() {
  (void)sizeof(tl::Strategy);
  (void)tl::Strategy();
  (void)tl::Strategy(any<const tl::StrategyOptions &>());
  (void)tl::Strategy(any<const tl::StrategyOptions &>(), any<std::shared_ptr<tl::distribute::Communicator>>());
  take<std::string_view>(any<const tl::Strategy&>().name());
  take<int>(any<const tl::Strategy&>().num_replicas());
  take<int>(any<const tl::Strategy&>().rank());
  take<int>(any<const tl::Strategy&>().num_ranks());
  take<bool>(any<const tl::Strategy&>().is_chief());
  (void)any<const tl::Strategy&>().broadcast(any<const std::vector<tl::Variable> &>());
  (void)any<const tl::Strategy&>().fail(any<std::string_view>());
}
void use_732() {
  (void)sizeof(tl::RunContext);
  (void)tl::RunContext{.model = any<tl::Model *>(), .optimizer = any<tl::OptimizerHandle>(), .weights = any<std::vector<tl::Variable>>(), .metrics = any<std::vector<tl::RunContext::Logged>>(), .callbacks = any<std::span<const tl::CallbackHandle>>(), .epochs = any<std::int64_t>(), .steps = any<std::int64_t>(), .validates = any<bool>(), .initial_epoch = any<std::int64_t>(), .stop_training = any<bool>(), .strategy = any<tl::Strategy>()};
  { (void)sizeof(tl::RunContext::Logged); (void)tl::RunContext::Logged{.name = any<std::string>(), .direction = any<tl::Direction>()}; }
}
void use_733() {
  (void)sizeof(tl::CallbackState);
  (void)tl::CallbackState{.values = any<tl::Config>(), .tensors = any<std::vector<tl::Tensor>>()};
}
void use_734() {
  (void)sizeof(tl::Callback);
  (void)any<tl::Callback&>().on_train_begin();
  (void)any<tl::Callback&>().on_train_end(any<const tl::Logs &>());
  (void)any<tl::Callback&>().on_epoch_begin(any<std::int64_t>());
  (void)any<tl::Callback&>().on_epoch_end(any<std::int64_t>(), any<tl::Logs &>());
  (void)any<tl::Callback&>().on_train_batch_begin(any<std::int64_t>());
  (void)any<tl::Callback&>().on_train_batch_end(any<std::int64_t>(), any<const tl::Logs &>());
  (void)any<tl::Callback&>().on_test_begin();
  (void)any<tl::Callback&>().on_test_end(any<const tl::Logs &>());
  (void)any<tl::Callback&>().on_test_batch_begin(any<std::int64_t>());
  (void)any<tl::Callback&>().on_test_batch_end(any<std::int64_t>(), any<const tl::Logs &>());
  (void)any<tl::Callback&>().on_predict_begin();
  (void)any<tl::Callback&>().on_predict_end();
  (void)any<tl::Callback&>().on_predict_batch_begin(any<std::int64_t>());
  (void)any<tl::Callback&>().on_predict_batch_end(any<std::int64_t>(), any<tl::TensorSpan>());
  take<tl::CallbackState>(any<const tl::Callback&>().save_state());
  (void)any<tl::Callback&>().restore_state(any<const tl::CallbackState &>());
  take<bool>(any<const tl::Callback&>().goes_last());
  take<bool>(any<const tl::Callback&>().runs_on_every_rank());
  struct Derived : tl::Callback {
    void on_train_begin() override { std::abort(); }
    void on_train_end(const tl::Logs &) override { std::abort(); }
    void on_epoch_begin(std::int64_t) override { std::abort(); }
    void on_epoch_end(std::int64_t, tl::Logs &) override { std::abort(); }
    void on_train_batch_begin(std::int64_t) override { std::abort(); }
    void on_train_batch_end(std::int64_t, const tl::Logs &) override { std::abort(); }
    void on_test_begin() override { std::abort(); }
    void on_test_end(const tl::Logs &) override { std::abort(); }
    void on_test_batch_begin(std::int64_t) override { std::abort(); }
    void on_test_batch_end(std::int64_t, const tl::Logs &) override { std::abort(); }
    void on_predict_begin() override { std::abort(); }
    void on_predict_end() override { std::abort(); }
    void on_predict_batch_begin(std::int64_t) override { std::abort(); }
    void on_predict_batch_end(std::int64_t, tl::TensorSpan) override { std::abort(); }
    tl::CallbackState save_state() const override { std::abort(); }
    void restore_state(const tl::CallbackState &) override { std::abort(); }
    bool goes_last() const override { std::abort(); }
    bool runs_on_every_rank() const override { std::abort(); }
    void use_protected() {
      take<tl::RunContext &>(context());
      take<tl::Model &>(model());
      take<const tl::Optimizer &>(optimizer());
      (void)stop_training();
    }
  };
  any<Derived&>().use_protected();
}
void use_735() {
  (void)sizeof(tl::CallbackHandle);
  (void)tl::CallbackHandle(any<tl::Callback &>());
  take<tl::Callback &>(any<const tl::CallbackHandle&>().operator*());
  take<tl::Callback *>(any<const tl::CallbackHandle&>().operator->());
}
void use_736() {
  (void)sizeof(tl::CallbackList);
  (void)tl::CallbackList(any<std::span<const tl::CallbackHandle>>(), any<tl::RunContext &>());
  take<bool>(any<const tl::CallbackList&>().empty());
  take<const tl::CallbackHandle *>(any<const tl::CallbackList&>().begin());
  take<const tl::CallbackHandle *>(any<const tl::CallbackList&>().end());
}
void use_737() {
  (void)sizeof(tl::Monitor);
  (void)tl::Monitor(any<std::string>(), any<tl::Direction>());
  (void)tl::Monitor(any<std::string>(), any<tl::Direction>(), any<double>());
  take<const double *>(any<tl::Monitor&>().read(any<const tl::Logs &>(), any<const tl::RunContext &>()));
  take<bool>(any<const tl::Monitor&>().improves(any<double>(), any<double>()));
  take<const std::string &>(any<const tl::Monitor&>().name());
}
void use_738() {
  (void)sizeof(tl::CancelledError);
  { (void)tl::CancelledError::kind; }
}
void use_739() { using tl::PerOutput; }
void use_740() { (void)sizeof(tl::Metrics*); }
void use_741() {
  (void)sizeof(tl::CompileOptions);
  (void)tl::CompileOptions{.optimizer = any<tl::OptimizerHandle>(), .loss = any<tl::PerOutput<tl::LossHandle>>(), .loss_weights = any<std::vector<double>>(), .metrics = any<std::vector<tl::MetricHandle>>(), .weighted_metrics = any<std::vector<tl::MetricHandle>>(), .output_metrics = any<std::vector<std::vector<tl::MetricHandle>>>(), .output_weighted_metrics = any<std::vector<std::vector<tl::MetricHandle>>>(), .run_eagerly = any<bool>(), .passes = any<tl::Passes>(), .strategy = any<tl::Strategy>()};
}
void use_742() {
  (void)sizeof(tl::ValidationData);
  (void)tl::ValidationData();
  (void)tl::ValidationData(any<tl::TensorSpan>(), any<tl::TensorSpan>());
  (void)tl::ValidationData(any<tl::TensorSpan>(), any<tl::TensorSpan>(), any<tl::TensorSpan>());
  (void)tl::ValidationData(any<tl::Dataset>());
  take<bool>(any<const tl::ValidationData&>().defined());
  take<const tl::Example &>(any<const tl::ValidationData&>().tensors());
  take<const tl::Dataset &>(any<const tl::ValidationData&>().batches());
}
void use_743() {
  (void)sizeof(tl::FitOptions);
  (void)tl::FitOptions{.batch_size = any<std::int64_t>(), .epochs = any<std::int64_t>(), .verbose = any<int>(), .callbacks = any<std::vector<tl::CallbackHandle>>(), .validation_split = any<double>(), .validation_data = any<tl::ValidationData>(), .shuffle = any<bool>(), .class_weight = any<std::vector<std::pair<std::int64_t, double>>>(), .sample_weight = any<tl::PerOutput<tl::Tensor>>(), .initial_epoch = any<std::int64_t>(), .steps_per_epoch = any<std::optional<std::int64_t>>(), .validation_steps = any<std::optional<std::int64_t>>(), .validation_batch_size = any<std::optional<std::int64_t>>(), .validation_freq = any<std::int64_t>(), .stop = any<std::stop_token>()};
}
void use_744() {
  (void)sizeof(tl::EvaluateOptions);
  (void)tl::EvaluateOptions{.batch_size = any<std::int64_t>(), .verbose = any<int>(), .sample_weight = any<tl::PerOutput<tl::Tensor>>(), .steps = any<std::optional<std::int64_t>>(), .callbacks = any<std::vector<tl::CallbackHandle>>(), .stop = any<std::stop_token>()};
}
void use_745() {
  (void)sizeof(tl::PredictOptions);
  (void)tl::PredictOptions{.batch_size = any<std::int64_t>(), .verbose = any<int>(), .steps = any<std::optional<std::int64_t>>(), .callbacks = any<std::vector<tl::CallbackHandle>>(), .stop = any<std::stop_token>()};
}
void use_746() {
  (void)sizeof(tl::BatchLogs);
  (void)any<tl::BatchLogs&>().loss;
  take<double>(any<const tl::BatchLogs&>().at(any<std::string_view>()));
  take<tl::Logs>(any<const tl::BatchLogs&>().logs());
}
void use_747() {
  (void)sizeof(tl::ModelOptions);
  (void)tl::ModelOptions{.name = any<std::string>(), .trainable = any<bool>(), .input_keys = any<std::vector<std::string>>(), .output_keys = any<std::vector<std::string>>()};
}
void use_748() {
  (void)sizeof(tl::Model);
  take<tl::LayerHandle&>(any<tl::Model&>());
  (void)tl::Model();
  (void)tl::Model(any<tl::TensorSpan>(), any<tl::TensorSpan>());
  (void)tl::Model(any<tl::TensorSpan>(), any<tl::TensorSpan>(), any<const tl::ModelOptions &>());
  (void)tl::Model(any<std::shared_ptr<tl::Layer>>());
  take<bool>(any<tl::Model&>().holds(any<const tl::Layer &>()));
  take<tl::Model>(any<const tl::Model&>().clone());
  take<const std::string &>(any<const tl::Model&>().name());
  take<bool>(any<const tl::Model&>().built());
  (void)any<const tl::Model&>().build(any<const tl::Shape &>());
  (void)any<const tl::Model&>().build_all(any<const std::vector<tl::TensorSpec> &>());
  take<std::vector<tl::LayerHandle>>(any<const tl::Model&>().layers());
  take<tl::LayerHandle>(any<const tl::Model&>().get_layer(any<std::string_view>()));
  take<tl::LayerHandle>(any<const tl::Model&>().get_layer(any<int>()));
  take<bool>(any<const tl::Model&>().has_topology());
  take<const tl::Topology &>(any<const tl::Model&>().topology());
  take<std::vector<tl::Tensor>>(any<const tl::Model&>().inputs());
  take<std::vector<tl::Tensor>>(any<const tl::Model&>().outputs());
  take<tl::Tensor>(any<const tl::Model&>().input());
  take<tl::Tensor>(any<const tl::Model&>().output());
  take<std::vector<tl::TensorSpec>>(any<const tl::Model&>().input_specs());
  take<std::vector<tl::TensorSpec>>(any<const tl::Model&>().output_specs());
  take<std::vector<std::string>>(any<const tl::Model&>().input_names());
  take<std::vector<std::string>>(any<const tl::Model&>().output_names());
  take<bool>(any<const tl::Model&>().is_batched());
  take<tl::ModelOptions>(any<const tl::Model&>().model_options());
  take<std::vector<tl::Variable>>(any<const tl::Model&>().weights());
  take<std::vector<tl::Variable>>(any<const tl::Model&>().trainable_weights());
  take<std::vector<tl::Variable>>(any<const tl::Model&>().non_trainable_weights());
  take<std::vector<tl::Tensor>>(any<const tl::Model&>().get_weights());
  (void)any<const tl::Model&>().set_weights(any<tl::TensorSpan>());
  (void)any<const tl::Model&>().set_trainable(any<bool>());
  take<std::int64_t>(any<const tl::Model&>().count_params());
  take<std::string>(any<const tl::Model&>().summary());
  (void)any<const tl::Model&>().print_summary();
  take<std::vector<std::shared_ptr<const tl::NodeInfo>>>(any<const tl::Model&>().nodes());
  take<std::vector<std::shared_ptr<const tl::NodeInfo>>>(any<const tl::Model&>().nodes(any<std::int64_t>()));
  (void)any<const tl::Model&>().compile(any<const tl::CompileOptions &>());
  take<bool>(any<const tl::Model&>().compiled());
  take<const tl::CompileOptions &>(any<const tl::Model&>().compile_options());
  take<const tl::Optimizer &>(any<const tl::Model&>().optimizer());
  (void)any<const tl::Model&>().set_run_eagerly(any<bool>());
  (void)any<const tl::Model&>().set_passes(any<const tl::Passes &>());
  (void)any<const tl::Model&>().set_strategy(any<const tl::Strategy &>());
  take<const tl::Strategy &>(any<const tl::Model&>().strategy());
  take<tl::History>(any<const tl::Model&>().fit(any<tl::TensorSpan>(), any<tl::TensorSpan>()));
  take<tl::History>(any<const tl::Model&>().fit(any<tl::TensorSpan>(), any<tl::TensorSpan>(), any<const tl::FitOptions &>()));
  take<tl::History>(any<const tl::Model&>().fit(any<const tl::Dataset &>()));
  take<tl::History>(any<const tl::Model&>().fit(any<const tl::Dataset &>(), any<const tl::FitOptions &>()));
  take<tl::Logs>(any<const tl::Model&>().evaluate(any<tl::TensorSpan>(), any<tl::TensorSpan>()));
  take<tl::Logs>(any<const tl::Model&>().evaluate(any<tl::TensorSpan>(), any<tl::TensorSpan>(), any<const tl::EvaluateOptions &>()));
  take<tl::Logs>(any<const tl::Model&>().evaluate(any<const tl::Dataset &>()));
  take<tl::Logs>(any<const tl::Model&>().evaluate(any<const tl::Dataset &>(), any<const tl::EvaluateOptions &>()));
  take<tl::BatchLogs>(any<const tl::Model&>().train_on_batch(any<tl::TensorSpan>(), any<tl::TensorSpan>()));
  take<tl::BatchLogs>(any<const tl::Model&>().train_on_batch(any<tl::TensorSpan>(), any<tl::TensorSpan>(), any<tl::TensorSpan>()));
  take<tl::BatchLogs>(any<const tl::Model&>().test_on_batch(any<tl::TensorSpan>(), any<tl::TensorSpan>()));
  take<tl::BatchLogs>(any<const tl::Model&>().test_on_batch(any<tl::TensorSpan>(), any<tl::TensorSpan>(), any<tl::TensorSpan>()));
  take<std::vector<tl::Variable>>(any<const tl::Model&>().training_state());
  take<tl::Tensor>(any<const tl::Model&>().predict(any<tl::TensorSpan>()));
  take<tl::Tensor>(any<const tl::Model&>().predict(any<tl::TensorSpan>(), any<const tl::PredictOptions &>()));
  take<tl::Tensor>(any<const tl::Model&>().predict(any<const tl::Dataset &>()));
  take<tl::Tensor>(any<const tl::Model&>().predict(any<const tl::Dataset &>(), any<const tl::PredictOptions &>()));
  take<std::vector<tl::Tensor>>(any<const tl::Model&>().predict_all(any<tl::TensorSpan>()));
  take<std::vector<tl::Tensor>>(any<const tl::Model&>().predict_all(any<tl::TensorSpan>(), any<const tl::PredictOptions &>()));
  take<std::vector<tl::Tensor>>(any<const tl::Model&>().predict_all(any<const tl::Dataset &>()));
  take<std::vector<tl::Tensor>>(any<const tl::Model&>().predict_all(any<const tl::Dataset &>(), any<const tl::PredictOptions &>()));
  take<tl::Tensor>(any<const tl::Model&>().predict_on_batch(any<tl::TensorSpan>()));
  take<tl::GraphFunction::Results>(any<const tl::Model&>().predict_all_on_batch(any<tl::TensorSpan>()));
}
void use_749() {
  (void)sizeof(tl::InputBuffer);
  (void)any<tl::InputBuffer&>().data;
  (void)any<tl::InputBuffer&>().size;
  (void)any<tl::InputBuffer&>().dtype;
  (void)tl::InputBuffer();
  (void)tl::InputBuffer(any<const void *>(), any<std::size_t>(), any<tl::DType>());
}
void use_750() {
  (void)sizeof(tl::OutputBuffer);
  (void)any<tl::OutputBuffer&>().data;
  (void)any<tl::OutputBuffer&>().size;
  (void)any<tl::OutputBuffer&>().dtype;
  (void)tl::OutputBuffer();
  (void)tl::OutputBuffer(any<void *>(), any<std::size_t>(), any<tl::DType>());
}
void use_751() {
  (void)tl::RunStatus::ok;
  (void)tl::RunStatus::wrong_buffers;
  (void)tl::RunStatus::rejected_value;
  (void)tl::RunStatus::stale;
}
void use_752() {
  (void)sizeof(tl::RunnerOptions);
  (void)tl::RunnerOptions{.streaming = any<bool>()};
}
void use_753() {
  (void)sizeof(tl::Runner);
  (void)tl::Runner(any<const tl::Model &>(), any<const std::vector<tl::TensorSpec> &>());
  (void)tl::Runner(any<const tl::Model &>(), any<const std::vector<tl::TensorSpec> &>(), any<const tl::RunnerOptions &>());
  (void)tl::Runner(any<const tl::Model &>(), any<const tl::Shape &>());
  (void)tl::Runner(any<const tl::Model &>(), any<const tl::Shape &>(), any<const tl::RunnerOptions &>());
  (void)tl::Runner(any<tl::Runner &&>());
  take<tl::Runner &>(any<tl::Runner&>().operator=(any<tl::Runner &&>()));
  take<tl::Runner>(any<const tl::Runner&>().clone());
  take<const std::vector<tl::TensorSpec> &>(any<const tl::Runner&>().input_specs());
  take<const std::vector<tl::TensorSpec> &>(any<const tl::Runner&>().output_specs());
  take<tl::RunStatus>(any<tl::Runner&>().run(any<const tl::InputBuffer &>(), any<const tl::OutputBuffer &>()));
  take<tl::RunStatus>(any<tl::Runner&>().run_all(any<std::span<const tl::InputBuffer>>(), any<std::span<const tl::OutputBuffer>>()));
  take<tl::RunStatus>(any<tl::Runner&>().run_all(any<std::initializer_list<tl::InputBuffer>>(), any<std::initializer_list<tl::OutputBuffer>>()));
  take<std::string_view>(any<const tl::Runner&>().error());
  take<std::span<std::byte>>(any<tl::Runner&>().state());
  (void)any<tl::Runner&>().reset_state();
}
void use_754() {
  (void)sizeof(tl::SequentialOptions);
  (void)tl::SequentialOptions{.layers = any<std::vector<tl::LayerHandle>>(), .input = any<tl::Tensor>(), .name = any<std::string>(), .trainable = any<bool>()};
}
void use_755() {
  (void)sizeof(tl::Sequential);
  take<tl::Model&>(any<tl::Sequential&>());
  (void)tl::Sequential();
  (void)tl::Sequential(any<const tl::SequentialOptions &>());
  (void)tl::Sequential(any<std::shared_ptr<tl::Layer>>());
  take<bool>(any<tl::Sequential&>().holds(any<const tl::Layer &>()));
  take<tl::Sequential>(any<const tl::Sequential&>().clone());
  (void)any<const tl::Sequential&>().add(any<const tl::LayerHandle &>());
  (void)any<const tl::Sequential&>().add(any<const tl::Tensor &>());
  take<tl::LayerHandle>(any<const tl::Sequential&>().pop());
  take<const std::vector<tl::LayerHandle> &>(any<const tl::Sequential&>().stack());
}
void use_756() {
  (void)sizeof(tl::linalg::QrOptions);
  (void)tl::linalg::QrOptions{.complete = any<bool>()};
}
void use_757() {
  (void)sizeof(tl::linalg::Qr);
  (void)tl::linalg::Qr{.q = any<tl::Tensor>(), .r = any<tl::Tensor>()};
}
void use_758() {
  take<tl::linalg::Qr>(tl::linalg::qr(any<const tl::Tensor &>()));
  take<tl::linalg::Qr>(tl::linalg::qr(any<const tl::Tensor &>(), any<const tl::linalg::QrOptions &>(), any<const tl::CallSite &>()));
}
void use_759() {
  (void)sizeof(tl::linalg::SvdOptions);
  (void)tl::linalg::SvdOptions{.full_matrices = any<bool>()};
}
void use_760() {
  (void)sizeof(tl::linalg::Svd);
  (void)tl::linalg::Svd{.u = any<tl::Tensor>(), .s = any<tl::Tensor>(), .vh = any<tl::Tensor>()};
}
void use_761() {
  take<tl::linalg::Svd>(tl::linalg::svd(any<const tl::Tensor &>()));
  take<tl::linalg::Svd>(tl::linalg::svd(any<const tl::Tensor &>(), any<const tl::linalg::SvdOptions &>(), any<const tl::CallSite &>()));
}
void use_762() {
  take<tl::Tensor>(tl::linalg::solve(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::linalg::solve(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_763() {
  take<tl::Tensor>(tl::linalg::inv(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::linalg::inv(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_764() {
  take<tl::Tensor>(tl::linalg::det(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::linalg::det(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_765() {
  take<tl::Tensor>(tl::linalg::cholesky(any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::linalg::cholesky(any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_766() {
  take<tl::Tensor>(tl::softmax_cross_entropy(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::softmax_cross_entropy(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_767() {
  take<tl::Tensor>(tl::sparse_softmax_cross_entropy(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sparse_softmax_cross_entropy(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_768() {
  take<tl::Tensor>(tl::sigmoid_cross_entropy(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sigmoid_cross_entropy(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_769() {
  take<tl::Tensor>(tl::sgd_update(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::Tensor>(tl::sgd_update(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::CallSite &>()));
}
void use_770() {
  (void)sizeof(tl::MomentumUpdateOptions);
  (void)tl::MomentumUpdateOptions{.momentum = any<double>(), .nesterov = any<bool>()};
}
void use_771() {
  (void)sizeof(tl::MomentumUpdate);
  (void)tl::MomentumUpdate{.weight = any<tl::Tensor>(), .velocity = any<tl::Tensor>()};
}
void use_772() {
  take<tl::MomentumUpdate>(tl::momentum_update(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::MomentumUpdate>(tl::momentum_update(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::MomentumUpdateOptions &>(), any<const tl::CallSite &>()));
}
void use_773() {
  (void)sizeof(tl::AdamUpdateOptions);
  (void)tl::AdamUpdateOptions{.beta_1 = any<double>(), .beta_2 = any<double>(), .epsilon = any<double>()};
}
void use_774() {
  (void)sizeof(tl::AdamUpdate);
  (void)tl::AdamUpdate{.weight = any<tl::Tensor>(), .momentum = any<tl::Tensor>(), .velocity = any<tl::Tensor>()};
}
void use_775() {
  take<tl::AdamUpdate>(tl::adam_update(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::AdamUpdate>(tl::adam_update(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::AdamUpdateOptions &>(), any<const tl::CallSite &>()));
}
void use_776() {
  (void)tl::View::scope;
  (void)tl::View::graph;
  (void)tl::View::op;
  (void)tl::View::code;
}
void use_777() {
  (void)tl::ProfileColumn::node_name;
  (void)tl::ProfileColumn::params;
  (void)tl::ProfileColumn::float_ops;
  (void)tl::ProfileColumn::bytes;
  (void)tl::ProfileColumn::peak_bytes;
  (void)tl::ProfileColumn::residual_bytes;
  (void)tl::ProfileColumn::output_bytes;
  (void)tl::ProfileColumn::micros;
  (void)tl::ProfileColumn::accelerator_micros;
  (void)tl::ProfileColumn::cpu_micros;
  (void)tl::ProfileColumn::occurrence;
  (void)tl::ProfileColumn::device;
  (void)tl::ProfileColumn::op_types;
  (void)tl::ProfileColumn::input_shapes;
  (void)tl::ProfileColumn::tensor_value;
  (void)tl::ProfileColumn::heap_allocations;
  (void)tl::ProfileColumn::statistics;
  (void)tl::ProfileColumn::throughput;
}
void use_778() {
  (void)sizeof(tl::ProfileValues);
  (void)tl::ProfileValues{.exec_time = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .cpu_exec_time = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .accelerator_exec_time = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .exec_micros = any<std::int64_t>(), .cpu_exec_micros = any<std::int64_t>(), .accelerator_exec_micros = any<std::int64_t>(), .run_count = any<std::int64_t>(), .definition_count = any<std::int64_t>(), .requested_bytes = any<std::int64_t>(), .peak_bytes = any<std::int64_t>(), .residual_bytes = any<std::int64_t>(), .output_bytes = any<std::int64_t>(), .accessed_bytes = any<std::int64_t>(), .heap_allocations = any<std::int64_t>(), .parameters = any<std::int64_t>(), .float_ops = any<std::int64_t>(), .static_float_ops = any<std::int64_t>()};
  take<double>(any<const tl::ProfileValues&>().float_ops_per_second());
  take<double>(any<const tl::ProfileValues&>().float_ops_per_byte());
  take<tl::ProfileValues &>(any<tl::ProfileValues&>().operator+=(any<const tl::ProfileValues &>()));
  take<bool>(operator==(any<const tl::ProfileValues &>(), any<const tl::ProfileValues &>()));
}
void use_779() {
  (void)sizeof(tl::TimeStatistics);
  (void)tl::TimeStatistics{.steps = any<std::int64_t>(), .min = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .median = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .p95 = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .max = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>()};
  take<bool>(operator==(any<const tl::TimeStatistics &>(), any<const tl::TimeStatistics &>()));
}
void use_780() {
  (void)sizeof(tl::ProfileEntry);
  (void)tl::ProfileEntry{.name = any<std::string>(), .self = any<tl::ProfileValues>(), .total = any<tl::ProfileValues>(), .time_statistics = any<tl::TimeStatistics>(), .op_type = any<std::string>(), .kind = any<tl::NodeKind>(), .op_types = any<std::vector<std::string>>(), .devices = any<std::vector<std::string>>(), .shapes = any<std::vector<tl::Shape>>(), .input_shapes = any<std::vector<tl::Shape>>(), .fused_into = any<std::string>(), .tensor_value = any<tl::Tensor>(), .float_ops_unknown = any<bool>(), .accounted = any<bool>()};
  take<bool>(any<const tl::ProfileEntry&>().operator==(any<const tl::ProfileEntry &>()));
}
void use_781() {
  (void)sizeof(tl::ProfileNode);
  (void)any<tl::ProfileNode&>().children;
  (void)any<tl::ProfileNode&>().graph_nodes;
  take<tl::ProfileEntry&>(any<tl::ProfileNode&>());
  (void)tl::ProfileNode();
  (void)tl::ProfileNode(any<tl::ProfileEntry>());
  (void)tl::ProfileNode(any<const tl::ProfileNode &>());
  (void)tl::ProfileNode(any<tl::ProfileNode &&>());
  take<tl::ProfileNode &>(any<tl::ProfileNode&>().operator=(any<const tl::ProfileNode &>()));
  take<tl::ProfileNode &>(any<tl::ProfileNode&>().operator=(any<tl::ProfileNode &&>()));
  take<const tl::ProfileNode *>(any<const tl::ProfileNode&>().find(any<std::string_view>()));
  take<std::vector<const tl::ProfileNode *>>(any<const tl::ProfileNode&>().find_all(any<std::string_view>()));
  take<bool>(any<const tl::ProfileNode&>().operator==(any<const tl::ProfileNode &>()));
}
void use_782() {
  (void)sizeof(tl::MemoryPeak);
  (void)tl::MemoryPeak{.step = any<std::int64_t>(), .device = any<std::string>(), .bytes = any<std::int64_t>(), .bytes_before = any<std::int64_t>(), .tensors = any<std::vector<tl::MemoryPeak::Holder>>(), .other_bytes = any<std::int64_t>()};
  { (void)sizeof(tl::MemoryPeak::Holder); (void)tl::MemoryPeak::Holder{.creator = any<std::string>(), .bytes = any<std::int64_t>()}; take<bool>(operator==(any<const tl::MemoryPeak::Holder &>(), any<const tl::MemoryPeak::Holder &>())); }
  take<bool>(operator==(any<const tl::MemoryPeak &>(), any<const tl::MemoryPeak &>()));
}
void use_783() {
  (void)sizeof(tl::MachinePeak);
  (void)tl::MachinePeak{.float_ops_per_second = any<double>(), .bytes_per_second = any<double>(), .threads = any<int>(), .instruction_set = any<std::string>()};
  take<bool>(operator==(any<const tl::MachinePeak &>(), any<const tl::MachinePeak &>()));
}
void use_784() { take<tl::MachinePeak>(tl::measure_machine()); }
void use_785() {
  (void)sizeof(tl::ProfileTree);
  (void)tl::ProfileTree{.view = any<tl::View>(), .root = any<tl::ProfileNode>(), .select = any<std::vector<tl::ProfileColumn>>(), .step_time = any<tl::TimeStatistics>(), .memory_peak = any<tl::MemoryPeak>(), .arena_bytes = any<std::int64_t>(), .heap_allocations = any<std::int64_t>(), .machine = any<tl::MachinePeak>()};
  take<const tl::ProfileNode *>(any<const tl::ProfileTree&>().find(any<std::string_view>()));
  take<std::vector<const tl::ProfileNode *>>(any<const tl::ProfileTree&>().find_all(any<std::string_view>()));
  take<const tl::ProfileNode &>(any<const tl::ProfileTree&>().at(any<std::string_view>()));
  take<bool>(any<const tl::ProfileTree&>().operator==(any<const tl::ProfileTree &>()));
}
void use_786() { take<std::string>(tl::to_string(any<const tl::ProfileTree &>())); }
void use_787() { take<std::string>(tl::to_json(any<const tl::ProfileTree &>())); }
void use_788() { take<std::string>(tl::to_csv(any<const tl::ProfileTree &>())); }
void use_789() { take<std::string>(tl::to_folded_stacks(any<const tl::ProfileTree &>())); }
void use_790() {
  (void)sizeof(tl::ProfileOutput);
  (void)tl::ProfileOutput{.format = any<tl::ProfileOutput::Format>(), .path = any<std::string>(), .stream = any<std::basic_ostream<char> *>(), .text = any<std::string *>()};
  { (void)tl::ProfileOutput::Format::none; (void)tl::ProfileOutput::Format::text; (void)tl::ProfileOutput::Format::json; (void)tl::ProfileOutput::Format::csv; (void)tl::ProfileOutput::Format::folded; (void)tl::ProfileOutput::Format::timeline; (void)tl::ProfileOutput::Format::pprof; }
  take<tl::ProfileOutput>(any<tl::ProfileOutput&>().parse(any<std::string_view>()));
}
void use_791() {
  (void)sizeof(tl::ProfileOptions);
  (void)tl::ProfileOptions{.step = any<std::int64_t>(), .account_type_regexes = any<std::vector<std::string>>(), .start_name_regexes = any<std::vector<std::string>>(), .trim_name_regexes = any<std::vector<std::string>>(), .max_depth = any<std::int64_t>(), .min_bytes = any<std::int64_t>(), .min_peak_bytes = any<std::int64_t>(), .min_residual_bytes = any<std::int64_t>(), .min_output_bytes = any<std::int64_t>(), .min_micros = any<std::int64_t>(), .min_accelerator_micros = any<std::int64_t>(), .min_cpu_micros = any<std::int64_t>(), .min_params = any<std::int64_t>(), .min_float_ops = any<std::int64_t>(), .min_occurrence = any<std::int64_t>(), .show_name_regexes = any<std::vector<std::string>>(), .hide_name_regexes = any<std::vector<std::string>>(), .account_displayed_op_only = any<bool>(), .order_by = any<tl::ProfileColumn>(), .select = any<std::vector<tl::ProfileColumn>>(), .output = any<tl::ProfileOutput>()};
  { (void)sizeof(tl::ProfileOptions::Regexes*); }
  take<tl::ProfileOptions>(any<tl::ProfileOptions&>().trainable_variables_parameter());
  take<tl::ProfileOptions>(any<tl::ProfileOptions&>().float_operation());
  take<tl::ProfileOptions>(any<tl::ProfileOptions&>().time_and_memory());
  take<tl::ProfileOptions>(any<tl::ProfileOptions&>().time_and_memory(any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>()));
  (void)any<tl::ProfileOptions&>().set(any<std::string_view>(), any<std::string_view>());
  take<std::vector<std::string>>(any<tl::ProfileOptions&>().names());
}
void use_792() { take<std::string>(tl::to_string(any<const tl::ProfileOptions &>())); }
void use_793() { take<std::string_view>(tl::to_string(any<tl::View>())); }
void use_794() { take<std::string_view>(tl::to_string(any<tl::ProfileColumn>())); }
void use_795() {
  (void)sizeof(tl::ProfileOptionsBuilder);
  { (void)sizeof(tl::ProfileOptionsBuilder::Builder*); }
  { (void)sizeof(tl::ProfileOptionsBuilder::Regexes*); }
  (void)tl::ProfileOptionsBuilder();
  (void)tl::ProfileOptionsBuilder(any<tl::ProfileOptions>());
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_step(any<std::int64_t>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_accounted_types(any<std::vector<std::string>>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_node_names());
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_node_names(any<std::vector<std::string>>(), any<std::vector<std::string>>(), any<std::vector<std::string>>(), any<std::vector<std::string>>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_max_depth(any<std::int64_t>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_min_memory());
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_min_memory(any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_min_execution_time());
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_min_execution_time(any<std::int64_t>(), any<std::int64_t>(), any<std::int64_t>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_min_parameters(any<std::int64_t>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_min_float_operations(any<std::int64_t>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_min_occurrence(any<std::int64_t>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().account_displayed_op_only());
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().account_displayed_op_only(any<bool>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().order_by(any<tl::ProfileColumn>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().select(any<std::vector<tl::ProfileColumn>>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_output(any<tl::ProfileOutput>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_empty_output());
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_stdout_output());
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_file_output(any<std::string>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_timeline_output(any<std::string>()));
  take<tl::ProfileOptionsBuilder &>(any<tl::ProfileOptionsBuilder&>().with_pprof_output(any<std::string>()));
  take<tl::ProfileOptions>(any<const tl::ProfileOptionsBuilder&>().build());
}
void use_796() { (void)sizeof(tl::NodeSpan*); }
void use_797() {
  (void)sizeof(tl::NodeAnnotation);
  (void)tl::NodeAnnotation{.tags = any<std::vector<std::string>>(), .float_ops = any<std::optional<std::int64_t>>(), .frames = any<std::vector<tl::SourceFrame>>()};
}
void use_798() { (void)tl::register_float_ops(any<const std::string &>(), any<std::function<std::int64_t (const tl::NodeInfo &)>>()); }
void use_799() { (void)sizeof(tl::Advice*); }
void use_800() { (void)tl::register_checker(any<const std::string &>(), any<std::function<std::vector<std::string> (const tl::Profiler &)>>()); }
void use_801() { take<std::string>(tl::to_string(any<const std::map<std::string, std::vector<std::string>> &>())); }
void use_802() {
  (void)sizeof(tl::ReportOptions);
  (void)tl::ReportOptions{.title = any<std::string>(), .step = any<std::int64_t>(), .baseline = any<const tl::Profiler *>()};
}
void use_803() {
  (void)sizeof(tl::Profiler);
  { (void)sizeof(tl::Profiler::Step); take<std::int64_t>(any<const tl::Profiler::Step&>().number()); }
  (void)tl::Profiler();
  (void)tl::Profiler(any<std::span<const std::shared_ptr<const tl::NodeInfo>>>());
  (void)tl::Profiler(any<const tl::Profiler &>());
  take<tl::Profiler &>(any<tl::Profiler&>().operator=(any<const tl::Profiler &>()));
  take<tl::Profiler>(any<tl::Profiler&>().aggregate());
  (void)any<tl::Profiler&>().add_nodes(any<std::span<const std::shared_ptr<const tl::NodeInfo>>>());
  (void)any<tl::Profiler&>().add_variable(any<const tl::Variable &>());
  take<std::vector<std::shared_ptr<const tl::NodeInfo>>>(any<const tl::Profiler&>().known_nodes());
  (void)any<tl::Profiler&>().annotate(any<const std::string &>(), any<const tl::NodeAnnotation &>());
  (void)any<const tl::Profiler&>().save_annotations(any<const std::string &>());
  (void)any<tl::Profiler&>().load_annotations(any<const std::string &>());
  (void)any<tl::Profiler&>().attach_checkpoint(any<const std::map<std::string, tl::Tensor> &>());
  (void)any<tl::Profiler&>().attach_checkpoint(any<std::span<const std::shared_ptr<const tl::NodeInfo>>>());
  (void)any<tl::Profiler&>().set_machine(any<const tl::MachinePeak &>());
  take<tl::Profiler::Step>(any<tl::Profiler&>().record());
  take<tl::Profiler::Step>(any<tl::Profiler&>().record(any<std::int64_t>()));
  take<double>(any<tl::Profiler&>().add_step(any<std::int64_t>(), any<const tl::Trace &>()));
  take<double>(any<const tl::Profiler&>().coverage());
  take<std::vector<std::int64_t>>(any<const tl::Profiler&>().steps());
  take<tl::Trace>(any<const tl::Profiler&>().trace(any<std::int64_t>()));
  take<tl::ProfileTree>(any<const tl::Profiler&>().profile());
  take<tl::ProfileTree>(any<const tl::Profiler&>().profile(any<tl::View>(), any<const tl::ProfileOptions &>()));
  take<std::map<std::string, std::vector<std::string>>>(any<const tl::Profiler&>().advise());
  take<std::map<std::string, std::vector<std::string>>>(any<const tl::Profiler&>().advise(any<const std::vector<std::string> &>()));
  take<std::string>(any<const tl::Profiler&>().html_report());
  take<std::string>(any<const tl::Profiler&>().html_report(any<const tl::ReportOptions &>()));
  (void)any<const tl::Profiler&>().save_html_report(any<const std::string &>());
  (void)any<const tl::Profiler&>().save_html_report(any<const std::string &>(), any<const tl::ReportOptions &>());
  take<std::string>(any<const tl::Profiler&>().serialize());
  (void)any<const tl::Profiler&>().save(any<const std::string &>());
  take<tl::Profiler>(any<tl::Profiler&>().deserialize(any<std::string_view>()));
  take<tl::Profiler>(any<tl::Profiler&>().from_file(any<const std::string &>()));
  take<bool>(any<tl::Profiler&>().is_profile_file(any<const std::string &>()));
}
void use_804() { using tl::profile; }
void use_805() { using tl::advise; }
void use_806() {
  (void)sizeof(tl::StepList);
  (void)any<tl::StepList&>().steps;
  (void)any<tl::StepList&>().is_automatic;
  (void)tl::StepList();
  (void)tl::StepList(any<std::initializer_list<std::int64_t>>());
  (void)tl::StepList(any<std::vector<std::int64_t>>());
  take<tl::StepList>(any<tl::StepList&>().automatic());
}
void use_807() {
  (void)sizeof(tl::ProfileContextOptions);
  (void)tl::ProfileContextOptions{.trace_steps = any<tl::StepList>(), .dump_steps = any<tl::StepList>(), .enabled = any<bool>(), .debug = any<bool>(), .max_traced_steps = any<std::int64_t>()};
}
void use_808() {
  (void)sizeof(tl::ProfileContext);
  (void)tl::ProfileContext(any<std::string>());
  (void)tl::ProfileContext(any<std::string>(), any<const tl::ProfileContextOptions &>());
  { (void)sizeof(tl::ProfileContext::Step); }
  take<tl::ProfileContext::Step>(any<tl::ProfileContext&>().step());
  (void)any<tl::ProfileContext&>().trace_next_step();
  (void)any<tl::ProfileContext&>().dump_next_step();
  (void)any<tl::ProfileContext&>().add_auto_profiling(any<tl::View>(), any<const tl::ProfileOptions &>(), any<const std::vector<std::int64_t> &>());
  take<std::map<std::int64_t, tl::ProfileTree>>(any<const tl::ProfileContext&>().get_profiles(any<tl::View>()));
  take<tl::Profiler &>(any<const tl::ProfileContext&>().profiler());
  (void)any<const tl::ProfileContext&>().check();
}
void use_809() {
  (void)sizeof(tl::NodeDiff);
  (void)tl::NodeDiff{.name = any<std::string>(), .before = any<std::optional<tl::ProfileValues>>(), .after = any<std::optional<tl::ProfileValues>>(), .change = any<tl::ProfileValues>()};
}
void use_810() {
  (void)sizeof(tl::ProfileDiff);
  (void)tl::ProfileDiff{.nodes = any<std::vector<tl::NodeDiff>>()};
  take<const tl::NodeDiff *>(any<const tl::ProfileDiff&>().find(any<std::string_view>()));
}
void use_811() { take<tl::ProfileDiff>(tl::diff(any<const tl::ProfileTree &>(), any<const tl::ProfileTree &>())); }
void use_812() { take<std::string>(tl::to_string(any<const tl::ProfileDiff &>())); }
void use_813() { take<tl::Profiler>(tl::merge_ranks(any<std::span<const tl::Profiler>>())); }
void use_814() {
  (void)sizeof(tl::RankTimes);
  (void)tl::RankTimes{.compute = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .collectives = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>(), .waiting = any<std::chrono::duration<std::int64_t, std::ratio<1, 1000000000>>>()};
}
void use_815() { take<std::vector<tl::RankTimes>>(tl::rank_times(any<const tl::Profiler &>())); }
void use_816() {
  (void)sizeof(tl::ProfileRegion);
  (void)tl::ProfileRegion(any<std::string_view>());
  (void)tl::ProfileRegion(any<std::string_view>(), any<tl::SourceLocation>());
}
void use_817() {
  (void)sizeof(tl::ProfileFrame);
  (void)tl::ProfileFrame();
  (void)tl::ProfileFrame(any<tl::SourceLocation>());
}
void use_818() {
  (void)sizeof(tl::callbacks::LambdaCallbackOptions);
  (void)tl::callbacks::LambdaCallbackOptions{.on_epoch_begin = any<std::function<void (std::int64_t)>>(), .on_epoch_end = any<std::function<void (std::int64_t, tl::Logs &)>>(), .on_train_begin = any<std::function<void ()>>(), .on_train_end = any<std::function<void (const tl::Logs &)>>(), .on_train_batch_begin = any<std::function<void (std::int64_t)>>(), .on_train_batch_end = any<std::function<void (std::int64_t, const tl::Logs &)>>(), .stop_if = any<std::function<bool (std::int64_t, const tl::Logs &)>>()};
}
void use_819() {
  (void)sizeof(tl::callbacks::LambdaCallback);
  take<tl::Callback&>(any<tl::callbacks::LambdaCallback&>());
  (void)tl::callbacks::LambdaCallback(any<tl::callbacks::LambdaCallbackOptions>());
  (void)any<tl::callbacks::LambdaCallback&>().on_train_begin();
  (void)any<tl::callbacks::LambdaCallback&>().on_train_end(any<const tl::Logs &>());
  (void)any<tl::callbacks::LambdaCallback&>().on_epoch_begin(any<std::int64_t>());
  (void)any<tl::callbacks::LambdaCallback&>().on_epoch_end(any<std::int64_t>(), any<tl::Logs &>());
  (void)any<tl::callbacks::LambdaCallback&>().on_train_batch_begin(any<std::int64_t>());
  (void)any<tl::callbacks::LambdaCallback&>().on_train_batch_end(any<std::int64_t>(), any<const tl::Logs &>());
}
void use_820() {
  (void)sizeof(tl::callbacks::EarlyStoppingOptions);
  (void)tl::callbacks::EarlyStoppingOptions{.monitor = any<std::string>(), .min_delta = any<double>(), .patience = any<std::int64_t>(), .verbose = any<bool>(), .mode = any<tl::Direction>(), .baseline = any<std::optional<double>>(), .restore_best_weights = any<bool>(), .start_from_epoch = any<std::int64_t>()};
}
void use_821() {
  (void)sizeof(tl::callbacks::EarlyStopping);
  take<tl::Callback&>(any<tl::callbacks::EarlyStopping&>());
  (void)tl::callbacks::EarlyStopping();
  (void)tl::callbacks::EarlyStopping(any<const tl::callbacks::EarlyStoppingOptions &>());
  take<std::optional<std::int64_t>>(any<const tl::callbacks::EarlyStopping&>().stopped_epoch());
  take<std::int64_t>(any<const tl::callbacks::EarlyStopping&>().best_epoch());
  take<std::optional<double>>(any<const tl::callbacks::EarlyStopping&>().best());
  (void)any<tl::callbacks::EarlyStopping&>().on_train_begin();
  (void)any<tl::callbacks::EarlyStopping&>().on_epoch_end(any<std::int64_t>(), any<tl::Logs &>());
  (void)any<tl::callbacks::EarlyStopping&>().on_train_end(any<const tl::Logs &>());
  take<tl::CallbackState>(any<const tl::callbacks::EarlyStopping&>().save_state());
  (void)any<tl::callbacks::EarlyStopping&>().restore_state(any<const tl::CallbackState &>());
}
void use_822() {
  (void)sizeof(tl::callbacks::ReduceLROnPlateauOptions);
  (void)tl::callbacks::ReduceLROnPlateauOptions{.monitor = any<std::string>(), .factor = any<double>(), .patience = any<std::int64_t>(), .verbose = any<bool>(), .mode = any<tl::Direction>(), .min_delta = any<double>(), .cooldown = any<std::int64_t>(), .min_lr = any<double>()};
}
void use_823() {
  (void)sizeof(tl::callbacks::ReduceLROnPlateau);
  take<tl::Callback&>(any<tl::callbacks::ReduceLROnPlateau&>());
  (void)tl::callbacks::ReduceLROnPlateau();
  (void)tl::callbacks::ReduceLROnPlateau(any<const tl::callbacks::ReduceLROnPlateauOptions &>());
  (void)any<tl::callbacks::ReduceLROnPlateau&>().on_train_begin();
  (void)any<tl::callbacks::ReduceLROnPlateau&>().on_epoch_end(any<std::int64_t>(), any<tl::Logs &>());
  take<tl::CallbackState>(any<const tl::callbacks::ReduceLROnPlateau&>().save_state());
  (void)any<tl::callbacks::ReduceLROnPlateau&>().restore_state(any<const tl::CallbackState &>());
}
void use_824() {
  (void)sizeof(tl::callbacks::LearningRateSchedulerOptions);
  (void)tl::callbacks::LearningRateSchedulerOptions{.verbose = any<bool>()};
}
void use_825() {
  (void)sizeof(tl::callbacks::LearningRateScheduler);
  take<tl::Callback&>(any<tl::callbacks::LearningRateScheduler&>());
  { (void)sizeof(tl::callbacks::LearningRateScheduler::Function*); }
  (void)tl::callbacks::LearningRateScheduler(any<std::function<double (std::int64_t, double)>>());
  (void)tl::callbacks::LearningRateScheduler(any<std::function<double (std::int64_t, double)>>(), any<const tl::callbacks::LearningRateSchedulerOptions &>());
  (void)any<tl::callbacks::LearningRateScheduler&>().on_epoch_begin(any<std::int64_t>());
  (void)any<tl::callbacks::LearningRateScheduler&>().on_epoch_end(any<std::int64_t>(), any<tl::Logs &>());
}
void use_826() {
  (void)sizeof(tl::callbacks::TerminateOnNaN);
  take<tl::Callback&>(any<tl::callbacks::TerminateOnNaN&>());
  take<bool>(any<const tl::callbacks::TerminateOnNaN&>().triggered());
  (void)any<tl::callbacks::TerminateOnNaN&>().on_train_begin();
  (void)any<tl::callbacks::TerminateOnNaN&>().on_train_batch_end(any<std::int64_t>(), any<const tl::Logs &>());
}
void use_827() {
  (void)sizeof(tl::losses::CrossentropyOptions);
  (void)tl::losses::CrossentropyOptions{.from_logits = any<bool>(), .label_smoothing = any<double>(), .axis = any<int>(), .reduction = any<tl::Reduction>(), .name = any<std::string>()};
  (void)any<tl::losses::CrossentropyOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_828() {
  (void)sizeof(tl::losses::BinaryCrossentropy);
  (void)tl::losses::BinaryCrossentropy();
  (void)tl::losses::BinaryCrossentropy(any<const tl::losses::CrossentropyOptions &>());
}
void use_829() {
  (void)sizeof(tl::losses::CategoricalCrossentropy);
  (void)tl::losses::CategoricalCrossentropy();
  (void)tl::losses::CategoricalCrossentropy(any<const tl::losses::CrossentropyOptions &>());
}
void use_830() {
  (void)sizeof(tl::losses::SparseCrossentropyOptions);
  (void)tl::losses::SparseCrossentropyOptions{.from_logits = any<bool>(), .ignore_class = any<std::optional<std::int64_t>>(), .reduction = any<tl::Reduction>(), .axis = any<int>(), .name = any<std::string>()};
  (void)any<tl::losses::SparseCrossentropyOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_831() {
  (void)sizeof(tl::losses::SparseCategoricalCrossentropy);
  (void)tl::losses::SparseCategoricalCrossentropy();
  (void)tl::losses::SparseCategoricalCrossentropy(any<const tl::losses::SparseCrossentropyOptions &>());
}
void use_832() {
  (void)sizeof(tl::losses::BinaryFocalOptions);
  (void)tl::losses::BinaryFocalOptions{.apply_class_balancing = any<bool>(), .alpha = any<double>(), .gamma = any<double>(), .from_logits = any<bool>(), .label_smoothing = any<double>(), .axis = any<int>(), .reduction = any<tl::Reduction>(), .name = any<std::string>()};
  (void)any<tl::losses::BinaryFocalOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_833() {
  (void)sizeof(tl::losses::BinaryFocalCrossentropy);
  (void)tl::losses::BinaryFocalCrossentropy();
  (void)tl::losses::BinaryFocalCrossentropy(any<const tl::losses::BinaryFocalOptions &>());
}
void use_834() {
  (void)sizeof(tl::losses::CategoricalFocalOptions);
  (void)tl::losses::CategoricalFocalOptions{.alpha = any<std::vector<double>>(), .gamma = any<double>(), .from_logits = any<bool>(), .label_smoothing = any<double>(), .axis = any<int>(), .reduction = any<tl::Reduction>(), .name = any<std::string>()};
  (void)any<tl::losses::CategoricalFocalOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_835() {
  (void)sizeof(tl::losses::CategoricalFocalCrossentropy);
  (void)tl::losses::CategoricalFocalCrossentropy();
  (void)tl::losses::CategoricalFocalCrossentropy(any<const tl::losses::CategoricalFocalOptions &>());
}
void use_836() {
  (void)sizeof(tl::losses::LossOptions);
  (void)tl::losses::LossOptions{.reduction = any<tl::Reduction>(), .name = any<std::string>()};
  (void)any<tl::losses::LossOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_837() {
  (void)sizeof(tl::losses::MeanSquaredError);
  (void)tl::losses::MeanSquaredError();
  (void)tl::losses::MeanSquaredError(any<const tl::losses::LossOptions &>());
}
void use_838() {
  (void)sizeof(tl::losses::MeanAbsoluteError);
  (void)tl::losses::MeanAbsoluteError();
  (void)tl::losses::MeanAbsoluteError(any<const tl::losses::LossOptions &>());
}
void use_839() {
  (void)sizeof(tl::losses::MeanAbsolutePercentageError);
  (void)tl::losses::MeanAbsolutePercentageError();
  (void)tl::losses::MeanAbsolutePercentageError(any<const tl::losses::LossOptions &>());
}
void use_840() {
  (void)sizeof(tl::losses::MeanSquaredLogarithmicError);
  (void)tl::losses::MeanSquaredLogarithmicError();
  (void)tl::losses::MeanSquaredLogarithmicError(any<const tl::losses::LossOptions &>());
}
void use_841() {
  (void)sizeof(tl::losses::HuberOptions);
  (void)tl::losses::HuberOptions{.delta = any<double>(), .reduction = any<tl::Reduction>(), .name = any<std::string>()};
  (void)any<tl::losses::HuberOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_842() {
  (void)sizeof(tl::losses::Huber);
  (void)tl::losses::Huber();
  (void)tl::losses::Huber(any<const tl::losses::HuberOptions &>());
}
void use_843() {
  (void)sizeof(tl::losses::LogCosh);
  (void)tl::losses::LogCosh();
  (void)tl::losses::LogCosh(any<const tl::losses::LossOptions &>());
}
void use_844() {
  (void)sizeof(tl::losses::Poisson);
  (void)tl::losses::Poisson();
  (void)tl::losses::Poisson(any<const tl::losses::LossOptions &>());
}
void use_845() {
  (void)sizeof(tl::losses::KLDivergence);
  (void)tl::losses::KLDivergence();
  (void)tl::losses::KLDivergence(any<const tl::losses::LossOptions &>());
}
void use_846() {
  (void)sizeof(tl::losses::Hinge);
  (void)tl::losses::Hinge();
  (void)tl::losses::Hinge(any<const tl::losses::LossOptions &>());
}
void use_847() {
  (void)sizeof(tl::losses::SquaredHinge);
  (void)tl::losses::SquaredHinge();
  (void)tl::losses::SquaredHinge(any<const tl::losses::LossOptions &>());
}
void use_848() {
  (void)sizeof(tl::losses::CategoricalHinge);
  (void)tl::losses::CategoricalHinge();
  (void)tl::losses::CategoricalHinge(any<const tl::losses::LossOptions &>());
}
void use_849() {
  (void)sizeof(tl::losses::CosineSimilarityOptions);
  (void)tl::losses::CosineSimilarityOptions{.axis = any<int>(), .reduction = any<tl::Reduction>(), .name = any<std::string>()};
  (void)any<tl::losses::CosineSimilarityOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_850() {
  (void)sizeof(tl::losses::CosineSimilarity);
  (void)tl::losses::CosineSimilarity();
  (void)tl::losses::CosineSimilarity(any<const tl::losses::CosineSimilarityOptions &>());
}
void use_851() {
  (void)sizeof(tl::metrics::ThresholdOptions);
  (void)tl::metrics::ThresholdOptions{.thresholds = any<std::vector<double>>(), .top_k = any<std::optional<std::int64_t>>(), .class_id = any<std::optional<std::int64_t>>(), .name = any<std::string>()};
  (void)any<tl::metrics::ThresholdOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_852() {
  (void)sizeof(tl::metrics::Precision);
  (void)tl::metrics::Precision();
  (void)tl::metrics::Precision(any<const tl::metrics::ThresholdOptions &>());
}
void use_853() {
  (void)sizeof(tl::metrics::Recall);
  (void)tl::metrics::Recall();
  (void)tl::metrics::Recall(any<const tl::metrics::ThresholdOptions &>());
}
void use_854() {
  (void)sizeof(tl::metrics::TruePositives);
  (void)tl::metrics::TruePositives();
  (void)tl::metrics::TruePositives(any<const tl::metrics::ThresholdOptions &>());
}
void use_855() {
  (void)sizeof(tl::metrics::FalsePositives);
  (void)tl::metrics::FalsePositives();
  (void)tl::metrics::FalsePositives(any<const tl::metrics::ThresholdOptions &>());
}
void use_856() {
  (void)sizeof(tl::metrics::TrueNegatives);
  (void)tl::metrics::TrueNegatives();
  (void)tl::metrics::TrueNegatives(any<const tl::metrics::ThresholdOptions &>());
}
void use_857() {
  (void)sizeof(tl::metrics::FalseNegatives);
  (void)tl::metrics::FalseNegatives();
  (void)tl::metrics::FalseNegatives(any<const tl::metrics::ThresholdOptions &>());
}
void use_858() {
  (void)tl::metrics::Average::none;
  (void)tl::metrics::Average::micro;
  (void)tl::metrics::Average::macro;
  (void)tl::metrics::Average::weighted;
}
void use_859() {
  (void)sizeof(tl::metrics::F1ScoreOptions);
  (void)tl::metrics::F1ScoreOptions{.average = any<tl::metrics::Average>(), .threshold = any<std::optional<double>>(), .name = any<std::string>()};
  (void)any<tl::metrics::F1ScoreOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_860() {
  (void)sizeof(tl::metrics::F1Score);
  (void)tl::metrics::F1Score();
  (void)tl::metrics::F1Score(any<const tl::metrics::F1ScoreOptions &>());
  take<tl::Tensor>(any<const tl::metrics::F1Score&>().result());
  take<tl::Direction>(any<const tl::metrics::F1Score&>().direction());
}
void use_861() {
  (void)tl::metrics::Curve::roc;
  (void)tl::metrics::Curve::pr;
}
void use_862() {
  (void)tl::metrics::Summation::interpolation;
  (void)tl::metrics::Summation::minoring;
  (void)tl::metrics::Summation::majoring;
}
void use_863() {
  (void)sizeof(tl::metrics::AUCOptions);
  (void)tl::metrics::AUCOptions{.num_thresholds = any<std::int64_t>(), .curve = any<tl::metrics::Curve>(), .summation_method = any<tl::metrics::Summation>(), .name = any<std::string>(), .thresholds = any<std::vector<double>>(), .multi_label = any<bool>(), .label_weights = any<std::vector<double>>(), .from_logits = any<bool>()};
  (void)any<tl::metrics::AUCOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_864() {
  (void)sizeof(tl::metrics::AUC);
  (void)tl::metrics::AUC();
  (void)tl::metrics::AUC(any<const tl::metrics::AUCOptions &>());
  take<tl::Tensor>(any<const tl::metrics::AUC&>().result());
  take<tl::Direction>(any<const tl::metrics::AUC&>().direction());
}
void use_865() {
  (void)sizeof(tl::metrics::MeanMetricWrapperOptions);
  (void)tl::metrics::MeanMetricWrapperOptions{.fn = any<std::function<tl::Tensor (const tl::Tensor &, const tl::Tensor &)>>(), .name = any<std::string>(), .direction = any<tl::Direction>()};
}
void use_866() {
  (void)sizeof(tl::metrics::MeanMetricWrapper);
  take<tl::metrics::Mean&>(any<tl::metrics::MeanMetricWrapper&>());
  (void)tl::metrics::MeanMetricWrapper(any<tl::metrics::MeanMetricWrapperOptions>());
  take<tl::Direction>(any<const tl::metrics::MeanMetricWrapper&>().direction());
  take<std::string_view>(any<const tl::metrics::MeanMetricWrapper&>().class_name());
}
void use_867() {
  (void)sizeof(tl::metrics::MetricOptions);
  (void)tl::metrics::MetricOptions{.name = any<std::string>()};
  (void)any<tl::metrics::MetricOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_868() {
  (void)sizeof(tl::metrics::Accuracy);
  (void)tl::metrics::Accuracy();
  (void)tl::metrics::Accuracy(any<const tl::metrics::MetricOptions &>());
}
void use_869() {
  (void)sizeof(tl::metrics::BinaryAccuracyOptions);
  (void)tl::metrics::BinaryAccuracyOptions{.name = any<std::string>(), .threshold = any<double>()};
  (void)any<tl::metrics::BinaryAccuracyOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_870() {
  (void)sizeof(tl::metrics::BinaryAccuracy);
  (void)tl::metrics::BinaryAccuracy();
  (void)tl::metrics::BinaryAccuracy(any<const tl::metrics::BinaryAccuracyOptions &>());
}
void use_871() {
  (void)sizeof(tl::metrics::CategoricalAccuracy);
  (void)tl::metrics::CategoricalAccuracy();
  (void)tl::metrics::CategoricalAccuracy(any<const tl::metrics::MetricOptions &>());
}
void use_872() {
  (void)sizeof(tl::metrics::SparseCategoricalAccuracy);
  (void)tl::metrics::SparseCategoricalAccuracy();
  (void)tl::metrics::SparseCategoricalAccuracy(any<const tl::metrics::MetricOptions &>());
}
void use_873() {
  (void)sizeof(tl::metrics::TopKOptions);
  (void)tl::metrics::TopKOptions{.k = any<std::int64_t>(), .name = any<std::string>()};
  (void)any<tl::metrics::TopKOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_874() {
  (void)sizeof(tl::metrics::TopKCategoricalAccuracy);
  (void)tl::metrics::TopKCategoricalAccuracy();
  (void)tl::metrics::TopKCategoricalAccuracy(any<const tl::metrics::TopKOptions &>());
}
void use_875() {
  (void)sizeof(tl::metrics::SparseTopKCategoricalAccuracy);
  (void)tl::metrics::SparseTopKCategoricalAccuracy();
  (void)tl::metrics::SparseTopKCategoricalAccuracy(any<const tl::metrics::TopKOptions &>());
}
void use_876() {
  (void)sizeof(tl::metrics::MeanSquaredError);
  (void)tl::metrics::MeanSquaredError();
  (void)tl::metrics::MeanSquaredError(any<const tl::metrics::MetricOptions &>());
}
void use_877() {
  (void)sizeof(tl::metrics::MeanAbsoluteError);
  (void)tl::metrics::MeanAbsoluteError();
  (void)tl::metrics::MeanAbsoluteError(any<const tl::metrics::MetricOptions &>());
}
void use_878() {
  (void)sizeof(tl::metrics::RootMeanSquaredError);
  (void)tl::metrics::RootMeanSquaredError();
  (void)tl::metrics::RootMeanSquaredError(any<const tl::metrics::MetricOptions &>());
  take<tl::Tensor>(any<const tl::metrics::RootMeanSquaredError&>().result());
  take<double>(any<const tl::metrics::RootMeanSquaredError&>().value());
}
void use_879() {
  (void)sizeof(tl::metrics::CosineSimilarityOptions);
  (void)tl::metrics::CosineSimilarityOptions{.name = any<std::string>(), .axis = any<int>()};
  (void)any<tl::metrics::CosineSimilarityOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_880() {
  (void)sizeof(tl::metrics::CosineSimilarity);
  (void)tl::metrics::CosineSimilarity();
  (void)tl::metrics::CosineSimilarity(any<const tl::metrics::CosineSimilarityOptions &>());
}
void use_881() {
  (void)sizeof(tl::optimizers::SGDOptions);
  (void)tl::optimizers::SGDOptions{.learning_rate = any<tl::LearningRate>(), .momentum = any<double>(), .nesterov = any<bool>(), .weight_decay = any<std::optional<double>>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>(), .decay = any<double>()};
  (void)any<tl::optimizers::SGDOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_882() {
  (void)sizeof(tl::optimizers::SGD);
  (void)tl::optimizers::SGD();
  (void)tl::optimizers::SGD(any<const tl::optimizers::SGDOptions &>());
}
void use_883() {
  (void)sizeof(tl::optimizers::RMSpropOptions);
  (void)tl::optimizers::RMSpropOptions{.learning_rate = any<tl::LearningRate>(), .rho = any<double>(), .momentum = any<double>(), .epsilon = any<double>(), .centered = any<bool>(), .weight_decay = any<std::optional<double>>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>(), .decay = any<double>(), .epsilon_outside_root = any<bool>()};
  (void)any<tl::optimizers::RMSpropOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_884() {
  (void)sizeof(tl::optimizers::RMSprop);
  (void)tl::optimizers::RMSprop();
  (void)tl::optimizers::RMSprop(any<const tl::optimizers::RMSpropOptions &>());
}
void use_885() {
  (void)sizeof(tl::optimizers::AdamOptions);
  (void)tl::optimizers::AdamOptions{.learning_rate = any<tl::LearningRate>(), .beta_1 = any<double>(), .beta_2 = any<double>(), .epsilon = any<double>(), .amsgrad = any<bool>(), .weight_decay = any<std::optional<double>>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>(), .decay = any<double>()};
  (void)any<tl::optimizers::AdamOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_886() {
  (void)sizeof(tl::optimizers::Adam);
  (void)tl::optimizers::Adam();
  (void)tl::optimizers::Adam(any<const tl::optimizers::AdamOptions &>());
}
void use_887() {
  (void)sizeof(tl::optimizers::AdamWOptions);
  (void)tl::optimizers::AdamWOptions{.learning_rate = any<tl::LearningRate>(), .weight_decay = any<double>(), .beta_1 = any<double>(), .beta_2 = any<double>(), .epsilon = any<double>(), .amsgrad = any<bool>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>()};
  (void)any<tl::optimizers::AdamWOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_888() {
  (void)sizeof(tl::optimizers::AdamW);
  (void)tl::optimizers::AdamW();
  (void)tl::optimizers::AdamW(any<const tl::optimizers::AdamWOptions &>());
}
void use_889() {
  (void)sizeof(tl::optimizers::AdagradOptions);
  (void)tl::optimizers::AdagradOptions{.learning_rate = any<tl::LearningRate>(), .initial_accumulator_value = any<double>(), .epsilon = any<double>(), .weight_decay = any<std::optional<double>>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>(), .decay = any<double>(), .epsilon_outside_root = any<bool>()};
  (void)any<tl::optimizers::AdagradOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_890() {
  (void)sizeof(tl::optimizers::Adagrad);
  (void)tl::optimizers::Adagrad();
  (void)tl::optimizers::Adagrad(any<const tl::optimizers::AdagradOptions &>());
}
void use_891() {
  (void)sizeof(tl::optimizers::AdadeltaOptions);
  (void)tl::optimizers::AdadeltaOptions{.learning_rate = any<tl::LearningRate>(), .rho = any<double>(), .epsilon = any<double>(), .weight_decay = any<std::optional<double>>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>(), .decay = any<double>()};
  (void)any<tl::optimizers::AdadeltaOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_892() {
  (void)sizeof(tl::optimizers::Adadelta);
  (void)tl::optimizers::Adadelta();
  (void)tl::optimizers::Adadelta(any<const tl::optimizers::AdadeltaOptions &>());
}
void use_893() {
  (void)sizeof(tl::optimizers::AdamaxOptions);
  (void)tl::optimizers::AdamaxOptions{.learning_rate = any<tl::LearningRate>(), .beta_1 = any<double>(), .beta_2 = any<double>(), .epsilon = any<double>(), .weight_decay = any<std::optional<double>>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>(), .decay = any<double>()};
  (void)any<tl::optimizers::AdamaxOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_894() {
  (void)sizeof(tl::optimizers::Adamax);
  (void)tl::optimizers::Adamax();
  (void)tl::optimizers::Adamax(any<const tl::optimizers::AdamaxOptions &>());
}
void use_895() {
  (void)sizeof(tl::optimizers::NadamOptions);
  (void)tl::optimizers::NadamOptions{.learning_rate = any<tl::LearningRate>(), .beta_1 = any<double>(), .beta_2 = any<double>(), .epsilon = any<double>(), .weight_decay = any<std::optional<double>>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>(), .schedule_decay = any<double>()};
  (void)any<tl::optimizers::NadamOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_896() {
  (void)sizeof(tl::optimizers::Nadam);
  (void)tl::optimizers::Nadam();
  (void)tl::optimizers::Nadam(any<const tl::optimizers::NadamOptions &>());
}
void use_897() {
  (void)sizeof(tl::optimizers::LionOptions);
  (void)tl::optimizers::LionOptions{.learning_rate = any<tl::LearningRate>(), .beta_1 = any<double>(), .beta_2 = any<double>(), .weight_decay = any<std::optional<double>>(), .clipnorm = any<std::optional<double>>(), .clipvalue = any<std::optional<double>>(), .global_clipnorm = any<std::optional<double>>(), .name = any<std::string>()};
  (void)any<tl::optimizers::LionOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_898() {
  (void)sizeof(tl::optimizers::Lion);
  (void)tl::optimizers::Lion();
  (void)tl::optimizers::Lion(any<const tl::optimizers::LionOptions &>());
}
void use_899() {
  (void)sizeof(tl::callbacks::ProfileStepsOptions);
  (void)tl::callbacks::ProfileStepsOptions{.steps = any<std::vector<std::int64_t>>(), .filepath = any<std::string>(), .html = any<std::string>()};
}
void use_900() {
  (void)sizeof(tl::callbacks::ProfileSteps);
  take<tl::Callback&>(any<tl::callbacks::ProfileSteps&>());
  (void)tl::callbacks::ProfileSteps();
  (void)tl::callbacks::ProfileSteps(any<tl::callbacks::ProfileStepsOptions>());
  take<tl::Profiler &>(any<tl::callbacks::ProfileSteps&>().profiler());
  (void)any<tl::callbacks::ProfileSteps&>().on_train_begin();
  (void)any<tl::callbacks::ProfileSteps&>().on_train_batch_begin(any<std::int64_t>());
  (void)any<tl::callbacks::ProfileSteps&>().on_train_batch_end(any<std::int64_t>(), any<const tl::Logs &>());
  (void)any<tl::callbacks::ProfileSteps&>().on_train_end(any<const tl::Logs &>());
}
void use_901() {
  (void)sizeof(tl::schedules::ExponentialDecayOptions);
  (void)tl::schedules::ExponentialDecayOptions{.initial_learning_rate = any<double>(), .decay_steps = any<std::int64_t>(), .decay_rate = any<double>(), .staircase = any<bool>(), .name = any<std::string>()};
  (void)any<tl::schedules::ExponentialDecayOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_902() {
  (void)sizeof(tl::schedules::ExponentialDecay);
  (void)tl::schedules::ExponentialDecay(any<const tl::schedules::ExponentialDecayOptions &>());
}
void use_903() {
  (void)sizeof(tl::schedules::InverseTimeDecayOptions);
  (void)tl::schedules::InverseTimeDecayOptions{.initial_learning_rate = any<double>(), .decay_steps = any<std::int64_t>(), .decay_rate = any<double>(), .staircase = any<bool>(), .name = any<std::string>()};
  (void)any<tl::schedules::InverseTimeDecayOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_904() {
  (void)sizeof(tl::schedules::InverseTimeDecay);
  (void)tl::schedules::InverseTimeDecay(any<const tl::schedules::InverseTimeDecayOptions &>());
}
void use_905() {
  (void)sizeof(tl::schedules::PolynomialDecayOptions);
  (void)tl::schedules::PolynomialDecayOptions{.initial_learning_rate = any<double>(), .decay_steps = any<std::int64_t>(), .end_learning_rate = any<double>(), .power = any<double>(), .cycle = any<bool>(), .name = any<std::string>()};
  (void)any<tl::schedules::PolynomialDecayOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_906() {
  (void)sizeof(tl::schedules::PolynomialDecay);
  (void)tl::schedules::PolynomialDecay(any<const tl::schedules::PolynomialDecayOptions &>());
}
void use_907() {
  (void)sizeof(tl::schedules::PiecewiseConstantDecayOptions);
  (void)tl::schedules::PiecewiseConstantDecayOptions{.boundaries = any<std::vector<std::int64_t>>(), .values = any<std::vector<double>>(), .name = any<std::string>()};
  (void)any<tl::schedules::PiecewiseConstantDecayOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_908() {
  (void)sizeof(tl::schedules::PiecewiseConstantDecay);
  (void)tl::schedules::PiecewiseConstantDecay(any<const tl::schedules::PiecewiseConstantDecayOptions &>());
}
void use_909() {
  (void)sizeof(tl::schedules::CosineDecayOptions);
  (void)tl::schedules::CosineDecayOptions{.initial_learning_rate = any<double>(), .decay_steps = any<std::int64_t>(), .alpha = any<double>(), .warmup_target = any<std::optional<double>>(), .warmup_steps = any<std::int64_t>(), .name = any<std::string>()};
  (void)any<tl::schedules::CosineDecayOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_910() {
  (void)sizeof(tl::schedules::CosineDecay);
  (void)tl::schedules::CosineDecay(any<const tl::schedules::CosineDecayOptions &>());
}
void use_911() {
  (void)sizeof(tl::schedules::CosineDecayRestartsOptions);
  (void)tl::schedules::CosineDecayRestartsOptions{.initial_learning_rate = any<double>(), .first_decay_steps = any<std::int64_t>(), .t_mul = any<double>(), .m_mul = any<double>(), .alpha = any<double>(), .name = any<std::string>()};
  (void)any<tl::schedules::CosineDecayRestartsOptions&>().describe(any<tl::OptionVisitor &>());
}
void use_912() {
  (void)sizeof(tl::schedules::CosineDecayRestarts);
  (void)tl::schedules::CosineDecayRestarts(any<const tl::schedules::CosineDecayRestartsOptions &>());
}
void use_913() {
  (void)sizeof(tl::FileLimits);
  (void)tl::FileLimits{.json_depth = any<std::int64_t>(), .graph_depth = any<std::int64_t>(), .nodes = any<std::int64_t>(), .entries = any<std::int64_t>(), .text_bytes = any<std::int64_t>(), .array_bytes = any<std::int64_t>(), .load_bytes = any<std::int64_t>(), .load_ratio = any<std::int64_t>()};
  take<bool>(operator==(any<const tl::FileLimits &>(), any<const tl::FileLimits &>()));
}
void use_914() { take<tl::FileLimits>(tl::file_limits()); }
void use_915() { (void)tl::set_file_limits(any<const tl::FileLimits &>()); }
void use_916() {
  (void)sizeof(tl::callbacks::ModelCheckpointOptions);
  (void)tl::callbacks::ModelCheckpointOptions{.filepath = any<std::string>(), .monitor = any<std::string>(), .verbose = any<bool>(), .save_best_only = any<bool>(), .save_weights_only = any<bool>(), .mode = any<tl::Direction>(), .save_freq = any<std::optional<std::int64_t>>(), .initial_value_threshold = any<std::optional<double>>()};
}
void use_917() {
  (void)sizeof(tl::callbacks::ModelCheckpoint);
  take<tl::Callback&>(any<tl::callbacks::ModelCheckpoint&>());
  (void)tl::callbacks::ModelCheckpoint(any<tl::callbacks::ModelCheckpointOptions>());
  take<std::optional<double>>(any<const tl::callbacks::ModelCheckpoint&>().best());
  (void)any<tl::callbacks::ModelCheckpoint&>().on_epoch_begin(any<std::int64_t>());
  (void)any<tl::callbacks::ModelCheckpoint&>().on_epoch_end(any<std::int64_t>(), any<tl::Logs &>());
  (void)any<tl::callbacks::ModelCheckpoint&>().on_train_batch_end(any<std::int64_t>(), any<const tl::Logs &>());
  take<tl::CallbackState>(any<const tl::callbacks::ModelCheckpoint&>().save_state());
  (void)any<tl::callbacks::ModelCheckpoint&>().restore_state(any<const tl::CallbackState &>());
  take<bool>(any<const tl::callbacks::ModelCheckpoint&>().runs_on_every_rank());
}
void use_918() {
  (void)sizeof(tl::callbacks::BackupAndRestoreOptions);
  (void)tl::callbacks::BackupAndRestoreOptions{.backup_dir = any<std::filesystem::path>(), .delete_checkpoint = any<bool>()};
}
void use_919() {
  (void)sizeof(tl::callbacks::BackupAndRestore);
  take<tl::Callback&>(any<tl::callbacks::BackupAndRestore&>());
  (void)tl::callbacks::BackupAndRestore(any<tl::callbacks::BackupAndRestoreOptions>());
  (void)any<tl::callbacks::BackupAndRestore&>().on_train_begin();
  (void)any<tl::callbacks::BackupAndRestore&>().on_epoch_end(any<std::int64_t>(), any<tl::Logs &>());
  (void)any<tl::callbacks::BackupAndRestore&>().on_train_end(any<const tl::Logs &>());
  take<bool>(any<const tl::callbacks::BackupAndRestore&>().goes_last());
  take<bool>(any<const tl::callbacks::BackupAndRestore&>().runs_on_every_rank());
}
void use_920() { take<tl::Tensor>(tl::io::read_npy(any<const std::filesystem::path &>())); }
void use_921() { (void)tl::io::write_npy(any<const std::filesystem::path &>(), any<const tl::Tensor &>()); }
void use_922() { take<tl::Dataset>(tl::io::stream_npy(any<const std::filesystem::path &>())); }
void use_923() { take<std::map<std::string, tl::Tensor>>(tl::io::read_npz(any<const std::filesystem::path &>())); }
void use_924() { take<tl::Tensor>(tl::io::read_npz(any<const std::filesystem::path &>(), any<const std::string &>())); }
void use_925() { take<tl::Tensor>(tl::io::read_idx(any<const std::filesystem::path &>())); }
void use_926() { take<tl::Dataset>(tl::io::stream_idx(any<const std::filesystem::path &>())); }
void use_927() {
  (void)sizeof(tl::io::CsvColumn);
  (void)any<tl::io::CsvColumn&>().index;
  (void)any<tl::io::CsvColumn&>().name;
  (void)tl::io::CsvColumn(any<int>());
  (void)tl::io::CsvColumn(any<std::string>());
  (void)tl::io::CsvColumn(any<const char *>());
}
void use_928() {
  (void)sizeof(tl::io::CsvOptions);
  (void)tl::io::CsvOptions{.columns = any<std::vector<tl::io::CsvColumn>>(), .target_columns = any<std::vector<tl::io::CsvColumn>>(), .header = any<std::optional<bool>>(), .delimiter = any<std::optional<char>>(), .decimal = any<std::optional<char>>(), .skip_rows = any<std::int64_t>(), .missing_value = any<std::optional<double>>(), .dtype = any<tl::DType>()};
}
void use_929() {
  take<tl::Tensor>(tl::io::read_csv(any<const std::filesystem::path &>()));
  take<tl::Tensor>(tl::io::read_csv(any<const std::filesystem::path &>(), any<const tl::io::CsvOptions &>()));
}
void use_930() {
  take<tl::Dataset>(tl::io::stream_csv(any<const std::filesystem::path &>()));
  take<tl::Dataset>(tl::io::stream_csv(any<const std::filesystem::path &>(), any<const tl::io::CsvOptions &>()));
}
void use_931() {
  take<std::vector<std::string>>(tl::io::read_csv_header(any<const std::filesystem::path &>()));
  take<std::vector<std::string>>(tl::io::read_csv_header(any<const std::filesystem::path &>(), any<const tl::io::CsvOptions &>()));
}
void use_932() {
  take<tl::Tensor>(tl::io::read_data(any<const std::filesystem::path &>()));
  take<tl::Tensor>(tl::io::read_data(any<const std::filesystem::path &>(), any<const tl::io::CsvOptions &>()));
}
void use_933() {
  take<tl::Dataset>(tl::io::stream_data(any<const std::filesystem::path &>()));
  take<tl::Dataset>(tl::io::stream_data(any<const std::filesystem::path &>(), any<const tl::io::CsvOptions &>()));
}
void use_934() {
  (void)sizeof(tl::io::SummaryWriter);
  (void)tl::io::SummaryWriter(any<const std::filesystem::path &>());
  (void)any<const tl::io::SummaryWriter&>().scalar(any<std::string_view>(), any<double>(), any<std::int64_t>());
  take<const std::filesystem::path &>(any<const tl::io::SummaryWriter&>().path());
}
void use_935() {
  (void)sizeof(tl::callbacks::CSVLoggerOptions);
  (void)tl::callbacks::CSVLoggerOptions{.filename = any<std::filesystem::path>(), .separator = any<char>(), .append = any<bool>()};
}
void use_936() {
  (void)sizeof(tl::callbacks::CSVLogger);
  take<tl::Callback&>(any<tl::callbacks::CSVLogger&>());
  (void)tl::callbacks::CSVLogger(any<tl::callbacks::CSVLoggerOptions>());
  (void)any<tl::callbacks::CSVLogger&>().on_train_begin();
  (void)any<tl::callbacks::CSVLogger&>().on_epoch_end(any<std::int64_t>(), any<tl::Logs &>());
  take<tl::CallbackState>(any<const tl::callbacks::CSVLogger&>().save_state());
  (void)any<tl::callbacks::CSVLogger&>().restore_state(any<const tl::CallbackState &>());
  take<bool>(any<const tl::callbacks::CSVLogger&>().runs_on_every_rank());
}
void use_937() {
  (void)sizeof(tl::callbacks::TensorBoardOptions);
  (void)tl::callbacks::TensorBoardOptions{.log_dir = any<std::filesystem::path>(), .update_freq = any<std::int64_t>()};
}
void use_938() {
  (void)sizeof(tl::callbacks::TensorBoard);
  take<tl::Callback&>(any<tl::callbacks::TensorBoard&>());
  (void)tl::callbacks::TensorBoard();
  (void)tl::callbacks::TensorBoard(any<tl::callbacks::TensorBoardOptions>());
  (void)any<tl::callbacks::TensorBoard&>().on_train_begin();
  (void)any<tl::callbacks::TensorBoard&>().on_train_batch_end(any<std::int64_t>(), any<const tl::Logs &>());
  (void)any<tl::callbacks::TensorBoard&>().on_epoch_end(any<std::int64_t>(), any<tl::Logs &>());
  take<bool>(any<const tl::callbacks::TensorBoard&>().runs_on_every_rank());
}
void use_939() {
  (void)sizeof(tl::LoadModelOptions);
  (void)tl::LoadModelOptions{.compile = any<bool>(), .warn = any<std::function<void (std::string_view)>>()};
}
void use_940() {
  take<tl::Model>(tl::load_model(any<const std::filesystem::path &>()));
  take<tl::Model>(tl::load_model(any<const std::filesystem::path &>(), any<const tl::LoadModelOptions &>()));
}
void use_941() {
  take<tl::Model>(tl::load_model_from_bytes(any<std::span<const std::byte>>()));
  take<tl::Model>(tl::load_model_from_bytes(any<std::span<const std::byte>>(), any<const tl::LoadModelOptions &>()));
}
void use_942() {
  (void)sizeof(tl::SaveModelOptions);
  (void)tl::SaveModelOptions{.include_optimizer = any<bool>(), .warn = any<std::function<void (std::string_view)>>(), .as_graph = any<bool>()};
}
void use_943() {
  (void)tl::save_model(any<const tl::Model &>(), any<const std::filesystem::path &>());
  (void)tl::save_model(any<const tl::Model &>(), any<const std::filesystem::path &>(), any<const tl::SaveModelOptions &>());
}
void use_944() {
  (void)tl::require_savable(any<const tl::Model &>(), any<const std::filesystem::path &>());
  (void)tl::require_savable(any<const tl::Model &>(), any<const std::filesystem::path &>(), any<const tl::SaveModelOptions &>());
}
void use_945() { (void)tl::require_model_file_name(any<const std::filesystem::path &>()); }
void use_946() {
  (void)sizeof(tl::LoadWeightsOptions);
  (void)tl::LoadWeightsOptions{.skip_mismatch = any<bool>(), .by_name = any<bool>()};
}
void use_947() {
  (void)tl::load_weights(any<const tl::Model &>(), any<const std::filesystem::path &>());
  (void)tl::load_weights(any<const tl::Model &>(), any<const std::filesystem::path &>(), any<const tl::LoadWeightsOptions &>());
}
void use_948() { (void)tl::save_weights(any<const tl::Model &>(), any<const std::filesystem::path &>()); }
void use_949() { take<std::map<std::string, tl::Tensor>>(tl::io::read_safetensors(any<const std::filesystem::path &>())); }
void use_950() { (void)tl::io::write_safetensors(any<const std::filesystem::path &>(), any<const std::map<std::string, tl::Tensor> &>()); }
void use_951() { (void)sizeof(tl::bench::Seconds*); }
void use_952() {
  (void)sizeof(tl::bench::Result);
  (void)tl::bench::Result{.name = any<std::string>(), .iterations = any<std::int64_t>(), .median_time = any<std::chrono::duration<double>>(), .mean_time = any<std::chrono::duration<double>>(), .cpu_time = any<std::chrono::duration<double>>(), .counters = any<std::vector<tl::bench::Result::Counter>>(), .extras = any<tl::Config>(), .times = any<std::vector<std::chrono::duration<double>>>(), .peak_bytes = any<std::int64_t>(), .profile = any<std::string>(), .error = any<std::string>()};
  { (void)sizeof(tl::bench::Result::Counter); (void)tl::bench::Result::Counter{.name = any<std::string>(), .value = any<double>()}; }
  take<bool>(any<const tl::bench::Result&>().failed());
  take<std::chrono::duration<double>>(any<const tl::bench::Result&>().quantile(any<double>()));
  take<double>(any<const tl::bench::Result&>().spread());
  take<double>(any<const tl::bench::Result&>().counter(any<std::string_view>()));
}
void use_953() {
  (void)sizeof(tl::bench::CompareOptions);
  (void)tl::bench::CompareOptions{.threshold = any<double>()};
}
void use_954() {
  (void)sizeof(tl::bench::Change);
  (void)tl::bench::Change{.name = any<std::string>(), .verdict = any<tl::bench::Change::Verdict>(), .old_time = any<std::chrono::duration<double>>(), .new_time = any<std::chrono::duration<double>>(), .ratio = any<double>(), .low = any<double>(), .high = any<double>(), .unlike = any<std::string>()};
  { (void)tl::bench::Change::Verdict::same; (void)tl::bench::Change::Verdict::faster; (void)tl::bench::Change::Verdict::slower; (void)tl::bench::Change::Verdict::failed; (void)tl::bench::Change::Verdict::added; (void)tl::bench::Change::Verdict::removed; }
}
void use_955() {
  (void)sizeof(tl::bench::Comparison);
  (void)tl::bench::Comparison{.changes = any<std::vector<tl::bench::Change>>()};
  take<bool>(any<const tl::bench::Comparison&>().passed());
}
void use_956() {
  take<tl::bench::Comparison>(tl::bench::compare(any<std::span<const tl::bench::Result>>(), any<std::span<const tl::bench::Result>>()));
  take<tl::bench::Comparison>(tl::bench::compare(any<std::span<const tl::bench::Result>>(), any<std::span<const tl::bench::Result>>(), any<const tl::bench::CompareOptions &>()));
}
void use_957() { take<std::string>(tl::bench::to_string(any<const tl::bench::Comparison &>())); }
void use_958() { using tl::bench::do_not_optimize; }
void use_959() {
  (void)sizeof(tl::bench::Stopwatch);
  (void)tl::bench::Stopwatch();
  take<std::chrono::duration<double>>(any<const tl::bench::Stopwatch&>().elapsed());
  take<std::chrono::duration<double>>(any<const tl::bench::Stopwatch&>().cpu_elapsed());
}
void use_960() {
  (void)sizeof(tl::bench::TimeOptions);
  (void)tl::bench::TimeOptions{.iter_volume = any<std::int64_t>(), .iter_unit = any<std::string>(), .warmup = any<std::int64_t>(), .iterations = any<std::int64_t>(), .all_times = any<bool>(), .setup = any<std::function<void ()>>()};
}
void use_961() {
  (void)sizeof(tl::bench::Settings);
  (void)tl::bench::Settings{.min_time = any<std::chrono::duration<double>>(), .quick = any<bool>(), .profile = any<bool>(), .arguments = any<tl::Config>()};
}
void use_962() {
  (void)sizeof(tl::bench::State);
  (void)tl::bench::State(any<std::string>());
  (void)tl::bench::State(any<std::string>(), any<tl::bench::Settings>());
  take<bool>(any<const tl::bench::State&>().quick());
  take<std::int64_t>(any<const tl::bench::State&>().argument(any<std::string_view>()));
  (void)any<tl::bench::State&>().add_time(any<std::chrono::duration<double>>(), any<std::chrono::duration<double>>());
  (void)any<tl::bench::State&>().add_time(any<std::chrono::duration<double>>(), any<std::chrono::duration<double>>(), any<std::int64_t>());
  (void)any<tl::bench::State&>().adopt(any<const tl::bench::Result &>());
  (void)any<tl::bench::State&>().profile(any<tl::FunctionRef<void ()>>());
  take<tl::bench::State &>(any<tl::bench::State&>().part(any<std::string_view>()));
  (void)any<tl::bench::State&>().set_counter(any<std::string_view>(), any<double>());
  (void)any<tl::bench::State&>().set_extra(any<std::string_view>(), any<tl::Config>());
  take<tl::bench::Result>(any<const tl::bench::State&>().result());
  take<std::vector<tl::bench::Result>>(any<const tl::bench::State&>().results());
}
void use_963() {
  (void)sizeof(tl::bench::PerformanceOptions);
  (void)tl::bench::PerformanceOptions{.optimizer = any<std::function<tl::OptimizerHandle ()>>(), .loss = any<tl::PerOutput<tl::LossHandle>>(), .metrics = any<std::vector<tl::MetricHandle>>(), .epochs = any<std::int64_t>(), .batch_size = any<std::int64_t>(), .run_iters = any<std::int64_t>(), .distribution_strategy = any<std::string>(), .num_devices = any<std::int64_t>(), .all_reduce_alg = any<std::string>(), .num_packs = any<std::optional<int>>()};
}
void use_964() { (void)tl::bench::measure_performance(any<tl::bench::State &>(), any<const std::function<tl::Model ()> &>(), any<tl::TensorSpan>(), any<tl::TensorSpan>(), any<const tl::bench::PerformanceOptions &>()); }
void use_965() { take<tl::bench::Result>(tl::bench::measure_performance(any<const std::function<tl::Model ()> &>(), any<tl::TensorSpan>(), any<tl::TensorSpan>(), any<const tl::bench::PerformanceOptions &>())); }
void use_966() { take<tl::Config>(tl::bench::context()); }
void use_967() { take<std::string>(tl::bench::to_json(any<std::span<const tl::bench::Result>>())); }
void use_968() { take<std::string>(tl::bench::to_html(any<std::span<const tl::bench::Result>>())); }
void use_969() { take<std::vector<tl::bench::Result>>(tl::bench::read_json(any<const std::string &>())); }
void use_970() {
  (void)sizeof(tl::bench::RunOptions);
  (void)tl::bench::RunOptions{.benchmarks = any<std::string>(), .min_time = any<std::chrono::duration<double>>(), .json = any<std::string>(), .print = any<bool>(), .html = any<std::string>(), .quick = any<bool>(), .profile = any<bool>()};
}
void use_971() {
  (void)sizeof(tl::bench::Parameter);
  (void)tl::bench::Parameter{.name = any<std::string>(), .values = any<std::vector<std::int64_t>>()};
}
void use_972() {
  (void)sizeof(tl::bench::Suite);
  { (void)sizeof(tl::bench::Suite::Benchmark*); }
  take<tl::bench::Suite &>(any<tl::bench::Suite&>().add(any<std::string>(), any<std::function<void (tl::bench::State &)>>()));
  take<tl::bench::Suite &>(any<tl::bench::Suite&>().sweep(any<const std::string &>(), any<const std::vector<tl::bench::Parameter> &>(), any<const std::function<void (tl::bench::State &)> &>()));
  take<std::vector<std::string>>(any<const tl::bench::Suite&>().names());
  take<std::vector<std::string>>(any<const tl::bench::Suite&>().names(any<std::string_view>()));
  take<std::vector<tl::bench::Result>>(any<const tl::bench::Suite&>().run());
  take<std::vector<tl::bench::Result>>(any<const tl::bench::Suite&>().run(any<const tl::bench::RunOptions &>()));
  take<int>(any<const tl::bench::Suite&>().main(any<int>(), any<const char *const *>()));
}
void use_973() {
  (void)sizeof(tl::zoo::ApplicationOptions);
  (void)tl::zoo::ApplicationOptions{.input_shape = any<std::optional<tl::Shape>>(), .include_top = any<bool>(), .pooling = any<std::optional<tl::layers::PoolingKind>>(), .classes = any<std::int64_t>(), .classifier_activation = any<tl::Activation>(), .name = any<std::string>()};
}
void use_974() {
  (void)sizeof(tl::zoo::EfficientNetOptions);
  (void)tl::zoo::EfficientNetOptions{.for_imagenet_weights = any<bool>()};
}
void use_975() {
  take<tl::Model>(tl::zoo::DenseNet201());
  take<tl::Model>(tl::zoo::DenseNet201(any<const tl::zoo::ApplicationOptions &>()));
}
void use_976() {
  take<tl::Model>(tl::zoo::EfficientNetB7());
  take<tl::Model>(tl::zoo::EfficientNetB7(any<const tl::zoo::ApplicationOptions &>(), any<const tl::zoo::EfficientNetOptions &>()));
}
void use_977() {
  take<tl::Model>(tl::zoo::InceptionResNetV2());
  take<tl::Model>(tl::zoo::InceptionResNetV2(any<const tl::zoo::ApplicationOptions &>()));
}
void use_978() {
  take<tl::Model>(tl::zoo::NASNetLarge());
  take<tl::Model>(tl::zoo::NASNetLarge(any<const tl::zoo::ApplicationOptions &>()));
}
void use_979() {
  take<tl::Model>(tl::zoo::ResNet50());
  take<tl::Model>(tl::zoo::ResNet50(any<const tl::zoo::ApplicationOptions &>()));
}
void use_980() {
  take<tl::Model>(tl::zoo::ResNet152V2());
  take<tl::Model>(tl::zoo::ResNet152V2(any<const tl::zoo::ApplicationOptions &>()));
}
void use_981() {
  take<tl::Model>(tl::zoo::VGG19());
  take<tl::Model>(tl::zoo::VGG19(any<const tl::zoo::ApplicationOptions &>()));
}
void use_982() {
  take<tl::Model>(tl::zoo::Xception());
  take<tl::Model>(tl::zoo::Xception(any<const tl::zoo::ApplicationOptions &>()));
}
void use_983() {
  (void)sizeof(tl::zoo::MobileNetV2Options);
  (void)tl::zoo::MobileNetV2Options{.input_shape = any<tl::Shape>(), .alpha = any<double>(), .include_top = any<bool>(), .pooling = any<std::optional<tl::layers::PoolingKind>>(), .classes = any<std::int64_t>(), .classifier_activation = any<tl::Activation>(), .name = any<std::string>()};
}
void use_984() {
  take<tl::Model>(tl::zoo::MobileNetV2());
  take<tl::Model>(tl::zoo::MobileNetV2(any<const tl::zoo::MobileNetV2Options &>()));
}
void use_985() { take<std::vector<std::string>>(tl::zoo::names()); }
void use_986() { take<tl::Model>(tl::zoo::make(any<std::string_view>())); }
void use_987() { (void)tl::zoo::register_layers(); }
void use_988() {
  (void)sizeof(tl::distribute::Transfer);
  (void)tl::distribute::Transfer{.kind = any<tl::distribute::Transfer::Kind>(), .dtype = any<tl::DType>(), .buffer = any<std::vector<std::byte>>(), .bytes = any<std::size_t>(), .overlapped = any<bool>()};
  { (void)tl::distribute::Transfer::Kind::sum; (void)tl::distribute::Transfer::Kind::broadcast; (void)tl::distribute::Transfer::Kind::gather; }
}
void use_989() {
  (void)sizeof(tl::distribute::Communicator);
  take<int>(any<const tl::distribute::Communicator&>().rank());
  take<int>(any<const tl::distribute::Communicator&>().size());
  (void)any<tl::distribute::Communicator&>().start(any<const std::shared_ptr<tl::distribute::Transfer> &>());
  (void)any<tl::distribute::Communicator&>().wait(any<tl::distribute::Transfer &>());
  (void)any<tl::distribute::Communicator&>().fail(any<std::string_view>());
  struct Derived : tl::distribute::Communicator {
    int rank() const override { std::abort(); }
    int size() const override { std::abort(); }
    void start(const std::shared_ptr<tl::distribute::Transfer> &) override { std::abort(); }
    void wait(tl::distribute::Transfer &) override { std::abort(); }
    void fail(std::string_view) noexcept override { std::abort(); }
    void use_protected() {
    }
  };
  any<Derived&>().use_protected();
}
void use_990() { (void)tl::distribute::mpi_world_symbol; }
void use_991() { (void)sizeof(tl::distribute::MpiWorldFunction*); }
void use_992() { take<tl::Profiler>(tl::distribute::gather_profiles(any<const tl::Strategy &>(), any<const tl::Profiler &>())); }
void use_993() {
  (void)sizeof(tl::distribute::ReplicaInfo);
  (void)tl::distribute::ReplicaInfo{.index = any<int>(), .count = any<int>(), .batch_size = any<std::int64_t>(), .global_batch_size = any<std::int64_t>()};
}
void use_994() { take<tl::distribute::ReplicaInfo>(tl::distribute::replica()); }
void use_995() { take<tl::Tensor>(tl::distribute::all_reduce(any<const tl::Tensor &>())); }
void use_996() { take<std::vector<tl::Tensor>>(tl::distribute::reduce_gradients(any<tl::TensorSpan>())); }
void use_997() { (void)tl::distribute::average_variables(any<const std::vector<tl::Variable> &>()); }
void use_998() {
  (void)sizeof(tl::distribute::Step);
  (void)tl::distribute::Step(any<const tl::Strategy &>(), any<std::function<std::vector<tl::Tensor> (tl::TensorSpan)>>());
  (void)tl::distribute::Step(any<const tl::Strategy &>(), any<std::function<std::vector<tl::Tensor> (tl::TensorSpan)>>(), any<const tl::FunctionOptions &>());
  take<std::vector<tl::Tensor>>(any<const tl::distribute::Step&>().operator()(any<tl::TensorSpan>()));
}
void use_999() {
  take<tl::Strategy>(tl::mpi::strategy(any<MPI_Comm>()));
  take<tl::Strategy>(tl::mpi::strategy(any<MPI_Comm>(), any<tl::StrategyOptions>()));
}
void use_1000() {
  (void)sizeof(tl::testing::CheckResult);
  (void)tl::testing::CheckResult{.passed = any<bool>(), .message = any<std::string>()};
}
void use_1001() { take<std::basic_ostream<char> &>(tl::testing::operator<<(any<std::basic_ostream<char> &>(), any<const tl::testing::CheckResult &>())); }
void use_1002() { (void)tl::testing::whole_profile; }
void use_1003() { using tl::testing::profile_of; }
void use_1004() { take<tl::testing::CheckResult>(tl::testing::has_node(any<const tl::ProfileTree &>(), any<std::string_view>())); }
void use_1005() { take<tl::testing::CheckResult>(tl::testing::ran(any<const tl::ProfileTree &>(), any<std::string_view>(), any<std::int64_t>())); }
void use_1006() {
  (void)sizeof(tl::testing::Budget);
  (void)tl::testing::Budget{.bytes = any<std::optional<std::int64_t>>(), .peak_bytes = any<std::optional<std::int64_t>>(), .output_bytes = any<std::optional<std::int64_t>>(), .float_ops = any<std::optional<std::int64_t>>(), .parameters = any<std::optional<std::int64_t>>(), .heap_allocations = any<std::optional<std::int64_t>>()};
}
void use_1007() { take<tl::testing::CheckResult>(tl::testing::stays_within(any<const tl::ProfileTree &>(), any<std::string_view>(), any<const tl::testing::Budget &>())); }
void use_1008() {
  take<tl::testing::CheckResult>(tl::testing::allocates_nothing(any<const tl::ProfileTree &>()));
  take<tl::testing::CheckResult>(tl::testing::allocates_nothing(any<const tl::ProfileTree &>(), any<std::string_view>()));
}
void use_1009() {
  (void)sizeof(tl::testing::ChangeBudget);
  (void)tl::testing::ChangeBudget{.bytes = any<std::optional<double>>(), .float_ops = any<std::optional<double>>(), .parameters = any<std::optional<double>>(), .time = any<std::optional<double>>(), .only_growth = any<bool>()};
}
void use_1010() {
  take<tl::testing::CheckResult>(tl::testing::differs_at_most(any<const tl::ProfileTree &>(), any<const tl::ProfileTree &>()));
  take<tl::testing::CheckResult>(tl::testing::differs_at_most(any<const tl::ProfileTree &>(), any<const tl::ProfileTree &>(), any<const tl::testing::ChangeBudget &>()));
}
void use_1011() {
  (void)sizeof(tl::testing::Tolerance);
  (void)tl::testing::Tolerance{.rtol = any<double>(), .atol = any<double>()};
}
void use_1012() {
  take<tl::testing::CheckResult>(tl::testing::is_close(any<const tl::Tensor &>(), any<const tl::Tensor &>()));
  take<tl::testing::CheckResult>(tl::testing::is_close(any<const tl::Tensor &>(), any<const tl::Tensor &>(), any<const tl::testing::Tolerance &>()));
}
void use_1013() { using tl::from_xtensor; }
void use_1014() { using tl::as_xtensor; }
void use_1015() { (void)sizeof(tinyml_status*); }
void use_1016() {
  (void)TINYML_OK;
  (void)TINYML_VALUE_ERROR;
  (void)TINYML_SHAPE_ERROR;
  (void)TINYML_TYPE_ERROR;
  (void)TINYML_INDEX_ERROR;
  (void)TINYML_STATE_ERROR;
  (void)TINYML_TRACE_ERROR;
  (void)TINYML_FILE_ERROR;
  (void)TINYML_MEMORY_ERROR;
  (void)TINYML_REJECTED_VALUE;
  (void)TINYML_NOT_FOUND;
  (void)TINYML_OTHER_ERROR;
}
void use_1017() { (void)sizeof(tinyml_dtype*); }
void use_1018() {
  (void)TINYML_BOOL;
  (void)TINYML_UINT8;
  (void)TINYML_INT32;
  (void)TINYML_INT64;
  (void)TINYML_FLOAT32;
  (void)TINYML_FLOAT64;
}
void use_1019() {
  (void)sizeof(tinyml_spec);
  (void)tinyml_spec{.dtype = any<int>(), .rank = any<int>(), .shape = {}};
}
void use_1020() { (void)sizeof(tinyml_spec*); }
void use_1021() {
  (void)sizeof(tinyml_input);
  (void)tinyml_input{.data = any<const void *>(), .bytes = any<std::size_t>()};
}
void use_1022() { (void)sizeof(tinyml_input*); }
void use_1023() {
  (void)sizeof(tinyml_output);
  (void)tinyml_output{.data = any<void *>(), .bytes = any<std::size_t>()};
}
void use_1024() { (void)sizeof(tinyml_output*); }
void use_1025() { take<int>(tinyml_c_api_version()); }
void use_1026() { take<const char *>(tinyml_version()); }
void use_1027() { take<const char *>(tinyml_last_error()); }
void use_1028() { take<int>(tinyml_set_num_threads(any<int>())); }
void use_1029() { (void)tinyml_stop_blas_threads(); }
void use_1030() { (void)tinyml_release_cached_memory(); }
void use_1031() { (void)sizeof(tinyml_model*); }
void use_1032() { take<int>(tinyml_model_load(any<const char *>(), any<tinyml_model **>())); }
void use_1033() { take<int>(tinyml_model_load_from_bytes(any<const void *>(), any<std::size_t>(), any<tinyml_model **>())); }
void use_1034() { (void)tinyml_model_free(any<tinyml_model *>()); }
void use_1035() { take<std::size_t>(tinyml_model_input_count(any<const tinyml_model *>())); }
void use_1036() { take<std::size_t>(tinyml_model_output_count(any<const tinyml_model *>())); }
void use_1037() { take<int>(tinyml_model_input(any<const tinyml_model *>(), any<std::size_t>(), any<tinyml_spec *>(), any<const char **>())); }
void use_1038() { take<int>(tinyml_model_output(any<const tinyml_model *>(), any<std::size_t>(), any<tinyml_spec *>(), any<const char **>())); }
void use_1039() { (void)sizeof(tinyml_runner*); }
void use_1040() { take<int>(tinyml_runner_create(any<const tinyml_model *>(), any<const tinyml_spec *>(), any<std::size_t>(), any<unsigned int>(), any<tinyml_runner **>())); }
void use_1041() { take<int>(tinyml_runner_clone(any<const tinyml_runner *>(), any<tinyml_runner **>())); }
void use_1042() { (void)tinyml_runner_free(any<tinyml_runner *>()); }
void use_1043() { take<int>(tinyml_runner_output(any<const tinyml_runner *>(), any<std::size_t>(), any<tinyml_spec *>())); }
void use_1044() { take<int>(tinyml_runner_run(any<tinyml_runner *>(), any<const tinyml_input *>(), any<std::size_t>(), any<const tinyml_output *>(), any<std::size_t>())); }
void use_1045() { take<int>(tinyml_runner_reset_state(any<tinyml_runner *>())); }
void use_1046() { take<int>(tinyml_runner_state(any<tinyml_runner *>(), any<tinyml_output *>())); }
void use_1047() { (void)sizeof(tinyml_profile*); }
void use_1048() {
  (void)sizeof(tinyml_profile_values);
  (void)tinyml_profile_values{.nanoseconds = any<std::int64_t>(), .run_count = any<std::int64_t>(), .requested_bytes = any<std::int64_t>(), .peak_bytes = any<std::int64_t>(), .residual_bytes = any<std::int64_t>(), .output_bytes = any<std::int64_t>(), .parameters = any<std::int64_t>(), .float_ops = any<std::int64_t>()};
}
void use_1049() { (void)sizeof(tinyml_profile_values*); }
void use_1050() { take<int>(tinyml_profile_record(any<const tinyml_model *>(), any<const tinyml_spec *>(), any<const tinyml_input *>(), any<std::size_t>(), any<int>(), any<tinyml_profile **>())); }
void use_1051() { take<int>(tinyml_profile_load(any<const char *>(), any<tinyml_profile **>())); }
void use_1052() { (void)tinyml_profile_free(any<tinyml_profile *>()); }
void use_1053() { take<std::size_t>(tinyml_profile_node_count(any<const tinyml_profile *>())); }
void use_1054() { take<const char *>(tinyml_profile_node_name(any<const tinyml_profile *>(), any<std::size_t>())); }
void use_1055() { take<int>(tinyml_profile_find(any<const tinyml_profile *>(), any<const char *>(), any<tinyml_profile_values *>(), any<tinyml_profile_values *>())); }

int main() {}
