// What only the linker and the loader know: modules, functions that may not be linked, and the names of types.
#pragma once
#include <filesystem>
#include <memory>
#include <string>
#include <typeinfo>

namespace tinyml::distribute {
class Communicator;
}

namespace tinyml::detail {

/// The folder of the running program.
[[nodiscard]] std::filesystem::path program_folder();

/// Loads a module for good, and returns the address of its C function `name`. Throws FileError with the loader's
/// reason.
[[nodiscard]] void* load_function(const std::filesystem::path& module, const char* name);

/// Calls the function of `tinyml::mpi` that connects to all ranks. Null if the program is not linked with it.
[[nodiscard]] std::shared_ptr<distribute::Communicator> linked_mpi_world();

/// The type's name in C++, without its namespaces.
[[nodiscard]] std::string short_type_name(const std::type_info& type);

}  // namespace tinyml::detail
