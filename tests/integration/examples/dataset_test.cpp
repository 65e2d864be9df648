#include "common/dataset.hpp"

#include <archive.h>
#include <archive_entry.h>

#include <map>

#include "scratch.hpp"
#include "support/catch.hpp"

namespace {

namespace fs = std::filesystem;

std::string tar_gz(const std::map<std::string, std::string>& members) {
  std::string bytes(1 << 16, '\0');
  std::size_t size = 0;
  archive* writer = archive_write_new();
  archive_write_add_filter_gzip(writer);
  archive_write_set_format_ustar(writer);
  archive_write_open_memory(writer, bytes.data(), bytes.size(), &size);
  for (const auto& [name, contents] : members) {
    archive_entry* entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(contents));
    archive_write_header(writer, entry);
    archive_write_data(writer, contents.data(), contents.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return bytes.substr(0, size);
}

/// A publisher that is a folder, and a machine with nothing on it yet.
struct world {
  scratch disk;
  examples::data_roots roots{{disk.path() / "system"}, disk.path() / "downloads"};

  [[nodiscard]] examples::dataset publish(const std::string& bytes) const {
    const std::string site = "file://" + disk.write("site/set.bin", bytes).parent_path().string();
    return {"set", site, "set.bin", bytes.size(), examples::sha256(bytes), {}};
  }
};

}  // namespace

TEST_CASE("the examples' checksum is SHA-256") {
  CHECK(examples::sha256("abc") ==
        "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
}

TEST_CASE_METHOD(world, "a missing dataset is downloaded once") {
  const auto wanted = publish("contents");
  CHECK(read_file(find_or_download(wanted, roots, "") / "set.bin") == "contents");
  fs::remove_all(disk.path() / "site");
  CHECK(find_or_download(wanted, roots, "") == roots.downloads / "set");
}

TEST_CASE_METHOD(world, "a dataset on the machine is not downloaded") {
  const fs::path installed = disk.write("system/set/set.bin", "packaged");
  CHECK(find_or_download(publish("contents"), roots, "") == installed.parent_path());
  CHECK_FALSE(fs::exists(roots.downloads));
}

TEST_CASE_METHOD(world, "only the wanted members of an archive are kept") {
  auto wanted = publish(tar_gz({{"in/a", "first"}, {"in/b", "second"}, {"README", "other"}}));
  wanted.members = {"in/a", "in/b"};
  const fs::path folder = find_or_download(wanted, roots, "");
  CHECK(read_file(folder / "a") == "first");
  CHECK(read_file(folder / "b") == "second");
  CHECK(std::distance(fs::directory_iterator{folder}, fs::directory_iterator{}) == 2);
}

TEST_CASE_METHOD(world, "a mirror's file is refused unless it is the publisher's") {
  const auto wanted = publish("contents");
  const std::string served = GENERATE("Contents", "content", "contents and more", "");
  const std::string mirror =
      "file://" + disk.write("mirror/set.bin", served).parent_path().string();
  const std::string error = error_of([&] { return find_or_download(wanted, roots, mirror); });
  CAPTURE(error);
  CHECK(mentions(error, served.size() > wanted.size ? "longer than" : "SHA-256 checksum"));
  CHECK(mentions(error, "put it in " + (roots.downloads / "set").string()));
  CHECK_FALSE(fs::exists(roots.downloads));
}
