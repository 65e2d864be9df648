// An integer subset of PTX: its parsed form, the parser and the interpreter.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace stand_in::ptx {

enum class opcode {
  move,
  read_timer,
  convert,
  load_parameter,
  load,
  store,
  add,
  subtract,
  multiply_add,
  bit_and,
  bit_or,
  bit_xor,
  shift_left,
  shift_right,
  equal,
  unequal,
  less,
  less_or_equal,
  branch,
  exit
};

struct type {
  unsigned bits = 0;
  char kind = 'b';  // 'b', 'u', 's', or 'p' for a predicate
};

/// Registers, constants and special registers are all slots. These come first; the last four have
/// a slot for each of x, y and z.
enum slot : std::size_t { zero = 0, tid = 1, ntid = 4, ctaid = 7, nctaid = 10, first_free = 13 };

struct instruction {
  opcode operation = opcode::exit;
  type source;  // how the inputs are read
  type result;
  std::size_t output = zero;
  std::array<std::size_t, 3> inputs{};
  std::uint64_t offset = 0;  // of an address, or the target of a branch
  std::size_t guard = zero;  // It runs if this slot's truth equals `guard_value`.
  bool guard_value = false;
};

struct parameter {
  std::size_t offset = 0;
  std::size_t size = 0;
};

struct kernel {
  std::vector<parameter> parameters;
  std::size_t parameter_bytes = 0;
  std::vector<std::uint64_t> slots = std::vector<std::uint64_t>(first_free);
  std::vector<instruction> code;  // ends in an exit
};

struct program {
  int version = 0;  // Both are ten times the major, plus the minor.
  int target = 0;
  std::map<std::string, kernel> kernels;
};

/// Throws std::invalid_argument on anything outside the subset.
program parse(std::string_view text);

/// Global memory as a kernel sees it. Either call may throw to end the kernel.
class memory {
 public:
  virtual ~memory() = default;
  virtual std::uint64_t load(std::uint64_t address, unsigned bytes) = 0;
  virtual void store(std::uint64_t address, unsigned bytes, std::uint64_t value) = 0;
};

struct launch {
  std::array<unsigned, 3> grid{};
  std::array<unsigned, 3> block{};
  std::vector<unsigned char> arguments;
};

/// Thrown for a thread that does not end, such as one that waits for another's store.
struct endless {};

/// Runs the threads one after another, each on a virtual %globaltimer that begins at `start`.
/// Returns how far the longest advanced it, in nanoseconds.
std::uint64_t run(const kernel&, const launch&, memory&, std::uint64_t start);

}  // namespace stand_in::ptx
