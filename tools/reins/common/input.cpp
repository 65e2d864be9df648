#include "common/input.hpp"

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <cwchar>
#include <locale>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "os/host.hpp"

namespace cli {
namespace {

std::string read_bytes(const std::string& file) {
  constexpr std::size_t largest = std::size_t{16} << 20U;
  const auto close = [](std::FILE* opened) {
    if (opened != stdin) std::fclose(opened);
  };
  const std::unique_ptr<std::FILE, decltype(close)> stream{file == "-" ? stdin : open_to_read(file),
                                                           close};
  if (!stream) throw bad_input(file, std::strerror(errno));

  std::string bytes;
  char block[4096];
  for (std::size_t count = sizeof block; count == sizeof block;) {
    count = std::fread(block, 1, sizeof block, stream.get());
    if (std::ferror(stream.get()) != 0) throw bad_input(file, std::strerror(errno));
    bytes.append(block, count);
    if (bytes.size() > largest) throw bad_input(file, "it is over 16 MiB, so it is no snapshot");
  }
  return bytes;
}

/// `bytes` start with the byte-order mark of UTF-16 or UTF-32, which is left out.
template <class Unit>
std::string from_units(const std::string& bytes, const std::string& file) {
  constexpr std::size_t size = sizeof(Unit);
  const bool low_first = bytes[0] == '\xff';
  std::basic_string<Unit> units;
  for (std::size_t at = size; at + size <= bytes.size(); at += size) {
    std::uint32_t unit = 0;
    for (std::size_t i = 0; i < size; ++i) {
      unit = unit << 8U | static_cast<unsigned char>(bytes[at + (low_first ? size - 1 - i : i)]);
    }
    units.push_back(static_cast<Unit>(unit));
  }

  std::string text(2 * bytes.size(), '\0');
  std::mbstate_t state{};
  const Unit* unread = nullptr;
  char* end = nullptr;
  std::use_facet<std::codecvt<Unit, char, std::mbstate_t>>(std::locale::classic())
      .out(state, units.data(), units.data() + units.size(), unread, text.data(),
           text.data() + text.size(), end);
  const std::size_t taken = size * static_cast<std::size_t>(1 + (unread - units.data()));
  if (taken != bytes.size()) {
    throw bad_input(file, "it starts as UTF-" + std::to_string(8 * size) +
                              ", but is not that from byte " + std::to_string(taken) +
                              ": save it as UTF-8");
  }
  return {text.data(), end};
}

/// PowerShell's `>` writes UTF-16.
std::string to_utf8(std::string bytes, const std::string& file) {
  using namespace std::string_view_literals;
  const std::string_view two = std::string_view{bytes}.substr(0, 2);
  const std::string_view four = std::string_view{bytes}.substr(0, 4);
  const bool widest = four == "\xff\xfe\0\0"sv || four == "\0\0\xfe\xff"sv;
  if (!widest && two != "\xff\xfe" && two != "\xfe\xff") return bytes;
  return widest ? from_units<char32_t>(bytes, file) : from_units<char16_t>(bytes, file);
}

/// A snapshot that is copied from a report may bring Markdown's fence. Its lines are left empty, so
/// that an error's line number is the file's.
std::string without_fence(std::string text) {
  constexpr std::string_view fence = "```";
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const std::size_t last = text.rfind(fence);
  if (first == std::string::npos || text.find(fence) != first || last == first) return text;
  text.erase(last, fence.size());
  return text.erase(first, text.find('\n', first) - first);
}

/// Builds the document that read_json promises.
class literal_reader : public nlohmann::json_sax<nlohmann::json> {
 public:
  explicit literal_reader(const std::string& file) : file_(file) {}

  nlohmann::json take() { return std::move(root_); }

  bool null() override { return put(nullptr); }
  bool boolean(bool value) override { return put(value); }
  bool number_integer(number_integer_t value) override { return put_number(std::to_string(value)); }
  bool number_unsigned(number_unsigned_t value) override {
    return put_number(std::to_string(value));
  }
  bool number_float(number_float_t, const string_t& written) override {
    return put_number(written);
  }
  bool string(string_t& value) override { return put(value); }
  bool binary(binary_t&) override { return false; }
  bool start_object(std::size_t) override { return open(nlohmann::json::object()); }
  bool start_array(std::size_t) override { return open(nlohmann::json::array()); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(string_t& name) override {
    if (open_.back()->contains(name)) {
      throw bad_input(file_, "the key " + excerpt(name) + " is there twice: keep one");
    }
    key_ = name;
    if (open_.size() == 1) outer_key_ = name;
    return true;
  }

  bool parse_error(std::size_t, const std::string&,
                   const nlohmann::json::exception& error) override {
    // It starts with the library's own code, in brackets, and may quote a text of any length.
    constexpr std::size_t longest = 300;
    const std::string message = error.what();
    throw bad_input(file_,
                    "it is not JSON in UTF-8: " + message.substr(message.find(' ') + 1, longest));
  }

 private:
  nlohmann::json& next_slot() {
    if (open_.empty()) return root_;
    return open_.back()->is_array() ? open_.back()->emplace_back() : (*open_.back())[key_];
  }

  bool put(nlohmann::json value) {
    next_slot() = std::move(value);
    return true;
  }

  bool put_number(const std::string& written) {
    return put(nlohmann::json::binary({written.begin(), written.end()}));
  }

  bool open(nlohmann::json empty) {
    constexpr std::size_t deepest = 64;
    if (open_.size() == deepest) {
      throw bad_input(file_, (outer_key_.empty() ? "it" : excerpt(outer_key_)) +
                                 " is nested over 64 levels deep, so it is no snapshot");
    }
    open_.push_back(&(next_slot() = std::move(empty)));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  const std::string& file_;
  nlohmann::json root_;
  std::vector<nlohmann::json*> open_;  ///< From the outermost to the one that is being filled.
  std::string key_;
  std::string outer_key_;
};

}  // namespace

std::string excerpt(const std::string& text) {
  constexpr std::size_t longest = 60;
  return '"' + text.substr(0, longest) + (text.size() > longest ? "...\"" : "\"");
}

nlohmann::json read_json(const std::string& file) {
  const std::string text = without_fence(to_utf8(read_bytes(file), file));
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) throw bad_input(file, "it is empty");
  // The parser would take a zero byte for the end.
  if (text.find('\0') != std::string::npos) {
    throw bad_input(file, "it has zero bytes, so it is not JSON in UTF-8: save it as UTF-8");
  }
  literal_reader reader{file};
  nlohmann::json::sax_parse(text, &reader, nlohmann::json::input_format_t::json, /*strict=*/true,
                            /*ignore_comments=*/true);
  return reader.take();
}

}  // namespace cli
