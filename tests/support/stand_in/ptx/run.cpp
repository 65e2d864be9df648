#include <algorithm>
#include <cstring>

#include "stand_in/ptx/program.hpp"

namespace stand_in::ptx {
namespace {

using slots = std::vector<std::uint64_t>;

constexpr std::uint64_t most_steps = 1 << 26;
constexpr std::uint64_t timer_tick = 32;
constexpr std::uint64_t longest_wait = std::uint64_t{1} << 52;  // about 52 days

/// The low bits of `value`, extended to 64 as the type says.
std::uint64_t as(type form, std::uint64_t value) {
  if (form.bits == 64) return value;
  const std::uint64_t mask = (std::uint64_t{1} << form.bits) - 1;
  const bool negative = form.kind == 's' && ((value >> (form.bits - 1)) & 1) != 0;
  return negative ? value | ~mask : value & mask;
}

std::uint64_t evaluate(const instruction& step, const slots& values) {
  const std::uint64_t a = as(step.source, values[step.inputs[0]]);
  const std::uint64_t b = as(step.source, values[step.inputs[1]]);
  const std::uint64_t shift = values[step.inputs[1]] & 0xffffffff;
  // Flipping the top bit makes an unsigned comparison a signed one.
  const std::uint64_t sign = step.source.kind == 's' ? std::uint64_t{1} << 63 : 0;
  const std::uint64_t fill = (a & sign) != 0 ? ~std::uint64_t{0} : 0;
  switch (step.operation) {
    case opcode::add:
      return a + b;
    case opcode::subtract:
      return a - b;
    case opcode::multiply_add:
      return a * b + values[step.inputs[2]];
    case opcode::bit_and:
      return a & b;
    case opcode::bit_or:
      return a | b;
    case opcode::bit_xor:
      return a ^ b;
    case opcode::shift_left:
      return shift < 64 ? a << shift : 0;
    case opcode::shift_right:
      return shift < 64 ? ((a ^ fill) >> shift) ^ fill : fill;
    case opcode::equal:
      return a == b ? 1 : 0;
    case opcode::unequal:
      return a != b ? 1 : 0;
    case opcode::less:
      return (a ^ sign) < (b ^ sign) ? 1 : 0;
    case opcode::less_or_equal:
      return (a ^ sign) <= (b ^ sign) ? 1 : 0;
    default:
      return a;
  }
}

class interpreter {
 public:
  interpreter(const kernel& code, const launch& shape, memory& global, std::uint64_t start)
      : code_(code.code), arguments_(shape.arguments), global_(global), start_(start) {}

  /// Returns the time that passed on the thread's clock.
  std::uint64_t run_thread(slots& values) {
    std::uint64_t elapsed = 0;
    std::uint64_t reads = 0;
    std::size_t last_read = code_.size();
    steps_ = 0;
    for (std::size_t at = compute(values, 0);; at = compute(values, at + 1)) {
      const instruction& step = code_[at];
      const std::uint64_t address = values[step.inputs[0]] + step.offset;
      if (step.operation == opcode::exit) return elapsed;
      if (step.operation == opcode::load) {
        values[step.output] = as(step.source, global_.load(address, step.source.bits / 8));
      } else if (step.operation == opcode::store) {
        global_.store(address, step.source.bits / 8, values[step.inputs[1]]);
      } else {
        // A loop that cannot be skipped still ends soon, for the ticks grow with the time.
        if (++reads > 1) elapsed += std::max(timer_tick, reads > 16 ? elapsed / 256 : 0);
        if (at == last_read) elapsed = end_of_wait(values, at, elapsed);
        if (elapsed > longest_wait) throw endless{};
        values[step.output] = start_ + elapsed;
        last_read = at;
      }
    }
  }

 private:
  /// Runs from `at` up to the next instruction that reaches outside the thread, and returns it.
  std::size_t compute(slots& values, std::size_t at) {
    for (;;) {
      if (++steps_ > most_steps) throw endless{};
      const instruction& step = code_[at++];
      if ((values[step.guard] != 0) != step.guard_value) continue;
      switch (step.operation) {
        case opcode::exit:
        case opcode::load:
        case opcode::store:
        case opcode::read_timer:
          return at - 1;
        case opcode::branch:
          at = step.offset;
          break;
        case opcode::load_parameter: {
          std::uint64_t value = 0;
          std::memcpy(&value, &arguments_[step.offset], step.source.bits / 8);
          values[step.output] = as(step.source, value);
          break;
        }
        default:
          values[step.output] = as(step.result, evaluate(step, values));
      }
    }
  }

  /// For a loop on the timer read at `at`: the first time that ends it, to a part in a thousand,
  /// found by trying times on a copy of the registers. If no time does, `elapsed`.
  std::uint64_t end_of_wait(const slots& values, std::size_t at, std::uint64_t elapsed) {
    const auto still_waits = [&](std::uint64_t time) {
      trial_ = values;
      trial_[code_[at].output] = start_ + time;
      return compute(trial_, at + 1) == at;
    };
    if (!still_waits(elapsed)) return elapsed;
    std::uint64_t early = elapsed;
    std::uint64_t late = elapsed + 4096;
    for (; still_waits(late); late *= 4) {
      if (late > longest_wait) return elapsed;
      early = late;
    }
    while (late - early > 1 + early / 1024) {
      const std::uint64_t middle = early + (late - early) / 2;
      (still_waits(middle) ? early : late) = middle;
    }
    return late;
  }

  const std::vector<instruction>& code_;
  const std::vector<unsigned char>& arguments_;
  memory& global_;
  std::uint64_t start_;
  std::uint64_t steps_ = 0;
  slots trial_;
};

/// Counts through the three slots from `first`. Returns false on wrapping round to zero.
bool next_index(slots& values, std::size_t first, const std::array<unsigned, 3>& extent) {
  for (std::size_t axis = 0; axis < 3; ++axis) {
    if (++values[first + axis] < extent[axis]) return true;
    values[first + axis] = 0;
  }
  return false;
}

}  // namespace

std::uint64_t run(const kernel& code, const launch& shape, memory& global, std::uint64_t start) {
  slots initial = code.slots;
  std::copy(shape.block.begin(), shape.block.end(), &initial[ntid]);
  std::copy(shape.grid.begin(), shape.grid.end(), &initial[nctaid]);
  interpreter threads(code, shape, global, start);
  slots values;
  std::uint64_t longest = 0;
  do {
    values = initial;
    longest = std::max(longest, threads.run_thread(values));
  } while (next_index(initial, tid, shape.block) || next_index(initial, ctaid, shape.grid));
  return longest;
}

}  // namespace stand_in::ptx
