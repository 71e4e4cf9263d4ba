// Precompiled for the tests.
#pragma once
#include <catch2/catch.hpp>
#include <filesystem>
#include <fstream>
#include <thread>

#include "standard.hpp"
