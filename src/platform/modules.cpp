#include "platform/modules.hpp"

#include <cxxabi.h>
#include <dlfcn.h>

#include <cstdlib>

#include "tinyml/core/error.hpp"

extern "C" [[gnu::weak, gnu::visibility("default")]] void tinyml_mpi_world_v1(
    std::shared_ptr<tinyml::distribute::Communicator>& world);

namespace tinyml::detail {

std::filesystem::path program_folder() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

void* load_function(const std::filesystem::path& module, const char* name) {
  // Global, since an MPI library's own modules look for its symbols.
  void* const handle = dlopen(module.c_str(), RTLD_NOW | RTLD_GLOBAL);
  void* const function = handle == nullptr ? nullptr : dlsym(handle, name);
  if (function == nullptr) throw FileError("{}", dlerror());
  return function;
}

std::shared_ptr<distribute::Communicator> linked_mpi_world() {
  std::shared_ptr<distribute::Communicator> world;
  if (tinyml_mpi_world_v1 != nullptr) tinyml_mpi_world_v1(world);
  return world;
}

std::string short_type_name(const std::type_info& type) {
  int status = 0;
  const std::unique_ptr<char, void (*)(void*)> text(abi::__cxa_demangle(type.name(), nullptr, nullptr, &status),
                                                    std::free);
  const std::string name = text ? text.get() : type.name();
  const std::size_t scope = name.rfind("::", name.find('<'));
  return scope == std::string::npos ? name : name.substr(scope + 2);
}

}  // namespace tinyml::detail
