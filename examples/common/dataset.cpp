#include "common/dataset.hpp"

#include <archive.h>
#include <archive_entry.h>
#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <memory>
#include <stdexcept>

#include "common/files.hpp"

namespace examples {
namespace {

namespace fs = std::filesystem;

constexpr long patience_seconds = 20;

struct transfer {
  std::string bytes;
  std::size_t limit;
};

std::size_t receive(char* data, std::size_t /*always 1*/, std::size_t count, void* context) {
  auto& into = *static_cast<transfer*>(context);
  if (into.bytes.size() + count > into.limit) return 0;
  into.bytes.append(data, count);
  return count;
}

/// The contents of an http, https or file URL. Throws unless they have this size and checksum.
std::string download(const std::string& url, std::size_t size, const std::string& checksum) {
  const std::unique_ptr<CURL, void (*)(CURL*)> curl{curl_easy_init(), curl_easy_cleanup};
  if (!curl) throw std::runtime_error{"libcurl cannot start"};
  transfer received{{}, size};
  received.bytes.reserve(size);  // so that nothing throws through libcurl
  std::array<char, CURL_ERROR_SIZE> detail{};
  curl_easy_setopt(curl.get(), CURLOPT_URL, url.c_str());
  curl_easy_setopt(curl.get(), CURLOPT_FOLLOWLOCATION, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_MAXREDIRS, 10L);
  curl_easy_setopt(curl.get(), CURLOPT_FAILONERROR, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_CONNECTTIMEOUT, patience_seconds);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_LIMIT, 1L);
  curl_easy_setopt(curl.get(), CURLOPT_LOW_SPEED_TIME, patience_seconds);
  curl_easy_setopt(curl.get(), CURLOPT_ERRORBUFFER, detail.data());
  curl_easy_setopt(curl.get(), CURLOPT_WRITEFUNCTION, receive);
  curl_easy_setopt(curl.get(), CURLOPT_WRITEDATA, &received);

  const CURLcode result = curl_easy_perform(curl.get());
  if (result == CURLE_WRITE_ERROR) {
    throw std::runtime_error{"it is longer than the expected " + std::to_string(size) + " bytes"};
  }
  if (result != CURLE_OK) {
    throw std::runtime_error{detail[0] != '\0' ? detail.data() : curl_easy_strerror(result)};
  }
  if (const std::string actual = sha256(received.bytes); actual != checksum) {
    throw std::runtime_error{"its " + std::to_string(received.bytes.size()) +
                             " bytes have the SHA-256 checksum " + actual + ", not " + checksum};
  }
  return std::move(received.bytes);
}

/// One member of a gzipped tar archive.
std::string extract(const std::string& archive, const std::string& member) {
  const std::unique_ptr<::archive, int (*)(::archive*)> reader{archive_read_new(),
                                                               archive_read_free};
  archive_read_support_filter_gzip(reader.get());
  archive_read_support_format_tar(reader.get());
  if (archive_read_open_memory(reader.get(), archive.data(), archive.size()) == ARCHIVE_OK) {
    archive_entry* entry = nullptr;
    while (archive_read_next_header(reader.get(), &entry) == ARCHIVE_OK) {
      if (member != archive_entry_pathname(entry)) continue;
      const la_int64_t size = archive_entry_size(entry);
      std::string bytes(static_cast<std::size_t>(size), '\0');
      if (archive_read_data(reader.get(), bytes.data(), bytes.size()) == size) return bytes;
    }
  }
  throw std::runtime_error{"the archive has no readable " + member};
}

std::vector<fs::path> kept_files(const dataset& wanted) {
  if (wanted.members.empty()) return {wanted.file};
  std::vector<fs::path> names(wanted.members.size());
  std::ranges::transform(wanted.members, names.begin(), &fs::path::filename);
  return names;
}

bool holds(const fs::path& folder, const dataset& wanted) {
  return std::ranges::all_of(kept_files(wanted), [&](const fs::path& name) {
    std::error_code unreadable;
    return fs::is_regular_file(folder / name, unreadable);
  });
}

void install(const dataset& wanted, const std::string& url, const fs::path& folder) {
  const std::string bytes = download(url, wanted.size, wanted.checksum);
  const folder_lock lock{folder, folder_lock::when_taken::wait};
  if (wanted.members.empty()) replace_file(folder / wanted.file, bytes);
  for (const fs::path& member : wanted.members) {
    replace_file(folder / member.filename(), extract(bytes, member.string()));
  }
}

std::string instructions(const dataset& wanted, const fs::path& folder) {
  std::string text = "Fetch " + wanted.site + "/" + wanted.file + " some other way and put";
  if (wanted.members.empty()) text += " it";
  for (const fs::path& member : wanted.members) {
    text += (member == wanted.members.front() ? " its " : " and ") + member.filename().string();
  }
  return text + " in " + folder.string() + ", or name your copy with --data.";
}

}  // namespace

fs::path find_or_download(const dataset& wanted, const data_roots& roots,
                          const std::string& mirror) {
  for (const fs::path& root : roots.searched) {
    if (holds(root / wanted.name, wanted)) return root / wanted.name;
  }
  fs::path folder = roots.downloads / wanted.name;
  if (holds(folder, wanted)) return folder;

  const std::string& site = mirror.empty() ? wanted.site : mirror;
  const std::string url = site + (site.ends_with('/') ? "" : "/") + wanted.file;
  std::cerr << "downloading " << url << " (" << wanted.size << " bytes) into " << folder.string()
            << '\n';
  try {
    install(wanted, url, folder);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error{wanted.name + " is not on this machine, and downloading " + url +
                             " failed: " + error.what() + ".\n" + instructions(wanted, folder)};
  }
  return folder;
}

}  // namespace examples
