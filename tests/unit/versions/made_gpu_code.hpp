// GPU code for the parsers of binaries, made in memory, and a Windows DLL to hold it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace support {

/// What the parsers take in place of a file.
struct bytes_in_memory {
  std::string bytes;

  [[nodiscard]] std::uint64_t size() const { return bytes.size(); }

  [[nodiscard]] std::string read(std::uint64_t offset, std::uint64_t count) const {
    return offset < bytes.size() ? bytes.substr(offset, count) : "";
  }

  void expect(std::uint64_t) const {}
};

template <class Value>
std::string raw(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

struct gpu_entry {
  std::uint32_t architecture;
  char suffix = 0;
  bool ptx = false;
  std::string code = "compressed code.";
};

inline std::string made_module(const std::vector<gpu_entry>& entries) {
  std::string body;
  for (const gpu_entry& each : entries) {
    std::string header(64, 0);
    header[0] = each.ptx ? 1 : 2;
    header[4] = 64;
    header.replace(8, 8, raw(std::uint64_t{each.code.size()}));
    header[24] = 7;  // PTX 8.7
    header[26] = 8;
    header.replace(28, 4, raw(each.architecture));
    header[42] = each.suffix == 'a' ? '\x10' : each.suffix == 'f' ? '\x20' : '\0';
    body += header + each.code;
  }
  return raw(std::uint64_t{0x00100001ba55ed50}) + raw(std::uint64_t{body.size()}) + body;
}

/// It has the headers that lead to its sections, and could not be loaded.
inline std::string made_dll(const std::string& modules) {
  using namespace std::string_literals;
  constexpr std::uint32_t header_at = 64;
  constexpr std::uint16_t options_size = 240;
  constexpr std::uint32_t modules_at = 512;
  const auto section = [&](const std::string& name, std::size_t size) {
    return name + std::string(8, 0) + raw(static_cast<std::uint32_t>(size)) + raw(modules_at) +
           std::string(16, 0);
  };
  std::string file = "MZ" + std::string(58, 0) + raw(header_at) + "PE\0\0\x64\x86\2\0"s +
                     std::string(12, 0) + raw(options_size) + std::string(2 + options_size, 0) +
                     section(".nv_fat\0"s, 0) + section(".nv_fatb", modules.size());
  file.resize(modules_at);
  return file + modules;
}

}  // namespace support
