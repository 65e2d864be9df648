"""What reins does to a CMake project that takes it in, and the versions that it reports."""

import json

from conftest import ROOT, VERSION, files_under, need, run

MAJOR, MINOR, PATCH = map(int, VERSION.split("."))
# CMake's own, from project() and find_package(Threads).
EXPECTED_IN_CACHE = ("reins_", "CMAKE_HAVE_", "THREADS_", "FIND_PACKAGE_MESSAGE_", "CMAKE_NUMBER_")


def configure(folder, text, *options):
    folder.mkdir(exist_ok=True)
    (folder / "CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.16)\n{text}")
    run("cmake", "-S", folder, "-B", folder / "build", *options)
    return folder / "build"


def test_a_subproject_adds_no_test_install_rule_option_or_flag(tmp_path):
    (tmp_path / "main.cpp").write_text("int main() {}\n")
    parent = f"""project(parent CXX)
        enable_testing()
        add_executable(before main.cpp)
        if(EXISTS ${{CMAKE_SOURCE_DIR}}/with-reins)
          add_subdirectory("{ROOT}" reins)
          add_subdirectory("{ROOT}" again)
          add_executable(after main.cpp)
          add_executable(user main.cpp)
          target_link_libraries(user PRIVATE reins::reins)
          get_directory_property(targets DIRECTORY ${{CMAKE_BINARY_DIR}}/reins BUILDSYSTEM_TARGETS)
          list(REMOVE_ITEM targets reins)
          file(WRITE ${{CMAKE_BINARY_DIR}}/other-targets "${{targets}}")
        endif()"""

    def cache():
        build = configure(tmp_path, parent, "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
        lines = (build / "CMakeCache.txt").read_text().splitlines()
        return {line for line in lines if line and not line.startswith(("/", *EXPECTED_IN_CACHE))}

    without = cache()
    (tmp_path / "with-reins").touch()
    assert cache() == without

    build = tmp_path / "build"
    assert (build / "other-targets").read_text() == ""
    assert json.loads(run("ctest", "--show-only=json-v1", cwd=build))["tests"] == []
    run("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert not (tmp_path / "prefix").exists()

    commands = [
        each["command"] for each in json.loads((build / "compile_commands.json").read_text())
    ]
    before, after, user = (
        next(set(each.split(" -o ")[0].split()) for each in commands if f"/{name}.dir/" in each)
        for name in ("before", "after", "user")
    )
    assert after == before
    assert user - before - {"-pthread", "-std=gnu++17"} == {"-isystem", f"{ROOT}/include"}


def test_a_parent_exports_a_target_that_links_reins(tmp_path):
    parent = f"""project(model CXX)
        set(REINS_INSTALL ON)
        add_subdirectory("{ROOT}" reins)
        add_library(model INTERFACE)
        target_link_libraries(model INTERFACE reins::reins)
        install(TARGETS model EXPORT model)
        install(EXPORT model DESTINATION share/cmake/model FILE targets.cmake)"""
    prefix = tmp_path / "prefix"
    run("cmake", "--install", configure(tmp_path / "model", parent), "--prefix", prefix)
    assert not any("single-header" in name for name in files_under(prefix))
    (prefix / "share/cmake/model/model-config.cmake").write_text(
        "include(CMakeFindDependencyMacro)\nfind_dependency(reins)\n"
        "include(${CMAKE_CURRENT_LIST_DIR}/targets.cmake)\n"
    )

    (tmp_path / "main.cpp").write_text(
        "#include <reins/core/size.hpp>\n"
        'int main() { return reins::parse_size("1KiB") == 1024 ? 0 : 1; }\n'
    )
    user = """project(user CXX)
        find_package(model REQUIRED)
        add_executable(user main.cpp)
        target_link_libraries(user PRIVATE model)"""
    build = configure(tmp_path, user, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    run(build / "user")


def test_find_package_takes_this_version_for_any_earlier_one(tmp_path, prefix):
    requests = {
        "": True,
        f"{MAJOR}.{MINOR}": True,
        f"{VERSION} EXACT": True,
        "0.0.1": True,
        "0.0.1 EXACT": False,
        f"{MAJOR}.{MINOR}.{PATCH + 1}": False,
        f"{MAJOR + 1}": False,
    }
    lines = [
        f'find_package(reins {request} QUIET PATHS "{prefix}" NO_DEFAULT_PATH)\n'
        'file(APPEND found "${reins_FOUND}\\n")\n'
        for request in requests
    ]
    configure(tmp_path, "project(user CXX)\n" + "".join(lines))
    found = [word == "1" for word in (tmp_path / "found").read_text().split()]
    assert dict(zip(requests, found, strict=True)) == requests


def test_the_namespace_and_both_package_files_have_the_macros_version(prefix):
    need("pkg-config")
    config = (prefix / "include/reins/core/config.hpp").read_text()
    assert f"inline namespace v{MAJOR}_{MINOR}_{PATCH} {{" in config
    version_file = prefix / "share/cmake/reins/reins-config-version.cmake"
    assert f'set(PACKAGE_VERSION "{VERSION}")' in version_file.read_text()
    search = {"PKG_CONFIG_PATH": prefix / "share" / "pkgconfig"}
    assert run("pkg-config", "--modversion", "reins", env=search) == f"{VERSION}\n"
