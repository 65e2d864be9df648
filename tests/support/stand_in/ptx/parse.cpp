#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <utility>

#include "stand_in/ptx/program.hpp"

namespace stand_in::ptx {
namespace {

void check(bool condition, std::string_view problem, std::string_view token) {
  if (!condition) throw std::invalid_argument(std::string(problem) + ": " + std::string(token));
}

bool is_digit(char c) { return c >= '0' && c <= '9'; }

bool in_word(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$' || c == '%' ||
         c == '.';
}

/// Words, which include their dots, and single marks.
class tokens {
 public:
  explicit tokens(std::string_view text) : rest_(text) { next(); }

  [[nodiscard]] std::string_view peek() const { return current_; }

  std::string_view take() {
    check(!current_.empty(), "unexpected", "end of text");
    return next();
  }

  bool accept(std::string_view token) {
    if (current_ != token) return false;
    next();
    return true;
  }

  void expect(std::string_view token) { check(accept(token), "unexpected", current_); }

  std::string name() {
    const std::string_view word = take();
    check(in_word(word[0]) && !is_digit(word[0]) && word.find('.') == std::string_view::npos,
          "not a name", word);
    return std::string(word);
  }

  std::uint64_t number() {
    const bool negative = accept("-");
    std::string word(take());
    if (word.size() > 1 && word.back() == 'U') word.pop_back();
    char* end = nullptr;
    const std::uint64_t value = std::strtoull(word.c_str(), &end, 0);
    check(*end == '\0', "not an integer", word);
    return negative ? 0 - value : value;
  }

 private:
  std::string_view next() {
    for (;;) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
      if (rest_.substr(0, 2) == "//") {
        rest_.remove_prefix(std::min(rest_.find('\n'), rest_.size()));
      } else if (rest_.substr(0, 2) == "/*") {
        const std::size_t end = rest_.find("*/", 2);
        check(end != std::string_view::npos, "unclosed", "comment");
        rest_.remove_prefix(end + 2);
      } else {
        break;
      }
    }
    std::size_t size = 0;
    while (size < rest_.size() && in_word(rest_[size])) ++size;
    const std::string_view token = rest_.substr(0, std::max<std::size_t>(size, 1));
    rest_.remove_prefix(token.size());
    return std::exchange(current_, token);
  }

  std::string_view rest_;
  std::string_view current_;
};

/// `suffix` is like ".u32", and `kinds` lists the letters allowed.
type parse_type(std::string_view suffix, std::string_view kinds) {
  for (const char kind : kinds) {
    if (kind == 'p' && suffix == ".pred") return {1, kind};
    for (const unsigned bits : {8U, 16U, 32U, 64U}) {
      if (kind != 'p' && suffix == std::string{'.', kind} + std::to_string(bits)) {
        return {bits, kind};
      }
    }
  }
  throw std::invalid_argument("unsupported type: " + std::string(suffix));
}

struct arithmetic {
  std::string_view name;
  opcode operation;
  std::string_view kinds;
  std::size_t inputs = 2;
  bool swapped = false;
};

constexpr arithmetic arithmetics[] = {
    {"add", opcode::add, "us"},
    {"sub", opcode::subtract, "us"},
    {"mul.lo", opcode::multiply_add, "us"},
    {"mul.wide", opcode::multiply_add, "us"},
    {"mad.lo", opcode::multiply_add, "us", 3},
    {"mad.wide", opcode::multiply_add, "us", 3},
    {"and", opcode::bit_and, "bp"},
    {"or", opcode::bit_or, "bp"},
    {"xor", opcode::bit_xor, "bp"},
    {"shl", opcode::shift_left, "b"},
    {"shr", opcode::shift_right, "bus"},
    {"setp.eq", opcode::equal, "bus"},
    {"setp.ne", opcode::unequal, "bus"},
    {"setp.lt", opcode::less, "us"},
    {"setp.le", opcode::less_or_equal, "us"},
    {"setp.gt", opcode::less, "us", 2, true},
    {"setp.ge", opcode::less_or_equal, "us", 2, true},
    {"setp.lo", opcode::less, "u"},
    {"setp.ls", opcode::less_or_equal, "u"},
    {"setp.hi", opcode::less, "u", 2, true},
    {"setp.hs", opcode::less_or_equal, "u", 2, true},
};

/// Reads one .entry, from after its name.
class kernel_parser {
 public:
  explicit kernel_parser(tokens& input) : in_(input) {}

  kernel parse() {
    if (in_.accept("(") && !in_.accept(")")) {
      do parse_parameter();
      while (in_.accept(","));
      in_.expect(")");
    }
    in_.expect("{");
    while (!in_.accept("}")) parse_statement();
    kernel_.code.emplace_back();
    for (const auto& [at, label] : branches_) {
      check(labels_.count(label) == 1, "unknown label", label);
      kernel_.code[at].offset = labels_[label];
    }
    return std::move(kernel_);
  }

 private:
  struct declared {
    std::size_t slot;
    unsigned bits;
  };

  // Only ld, st and cvt may use a register that is wider than their type.
  enum class fit { exact, or_wider };

  void parse_parameter() {
    in_.expect(".param");
    const std::size_t size = parse_type(in_.take(), "bus").bits / 8;
    const parameter added{(kernel_.parameter_bytes + size - 1) / size * size, size};
    const std::string name = in_.name();
    check(parameters_.emplace(name, added).second, "declared twice", name);
    kernel_.parameters.push_back(added);
    kernel_.parameter_bytes = added.offset + size;
  }

  std::size_t new_slot(std::uint64_t value) {
    kernel_.slots.push_back(value);
    return kernel_.slots.size() - 1;
  }

  void declare(const std::string& name, unsigned bits) {
    const std::uint64_t undefined = 0xa5a5a5a5a5a5a5a5 >> (64 - bits);
    check(registers_.emplace(name, declared{new_slot(undefined), bits}).second, "declared twice",
          name);
  }

  void parse_registers() {
    const unsigned bits = parse_type(in_.take(), "busp").bits;
    do {
      const std::string name = in_.name();
      if (in_.accept("<")) {
        const std::uint64_t count = in_.number();
        check(count <= 65536, "too many registers", name);
        for (std::uint64_t i = 0; i < count; ++i) declare(name + std::to_string(i), bits);
        in_.expect(">");
      } else {
        declare(name, bits);
      }
    } while (in_.accept(","));
  }

  declared take_register(unsigned bits, fit rule = fit::exact) {
    const std::string name = in_.name();
    const auto found = registers_.find(name);
    check(found != registers_.end(), "unknown register", name);
    const unsigned width = found->second.bits;
    check(width == bits || (rule == fit::or_wider && width > bits), "wrong width", name);
    return found->second;
  }

  std::size_t take_input(unsigned bits, fit rule = fit::exact) {
    in_.expect(",");
    const std::string_view word = in_.peek();
    if (word == "-" || (!word.empty() && is_digit(word[0]))) return new_slot(in_.number());
    return take_register(bits, rule).slot;
  }

  /// As take_input(), for the instructions that may also read a special register.
  std::size_t take_special_or_input(unsigned bits, fit rule) {
    constexpr std::pair<std::string_view, std::size_t> specials[] = {
        {"%tid.", tid}, {"%ntid.", ntid}, {"%ctaid.", ctaid}, {"%nctaid.", nctaid}};
    for (const auto& [prefix, first] : specials) {
      for (std::size_t axis = 0; axis < 3; ++axis) {
        if (bits == 32 && accept_input(std::string(prefix) + "xyz"[axis])) return first + axis;
      }
    }
    return take_input(bits, rule);
  }

  bool accept_input(std::string_view word) {
    tokens ahead = in_;
    if (!ahead.accept(",") || !ahead.accept(word)) return false;
    in_ = ahead;
    return true;
  }

  void take_address(instruction& step) {
    in_.expect("[");
    if (step.operation == opcode::load_parameter) {
      const std::string name = in_.name();
      check(parameters_.count(name) == 1, "unknown parameter", name);
      const parameter& place = parameters_[name];
      const std::uint64_t within = in_.accept("+") ? in_.number() : 0;
      check(within < place.size && within + step.source.bits / 8 <= place.size, "overrun of", name);
      step.offset = place.offset + within;
    } else {
      step.inputs[0] = take_register(64).slot;
      step.offset = in_.accept("+") ? in_.number() : 0;
    }
    in_.expect("]");
  }

  void parse_arithmetic(instruction& step, std::string_view name, std::string_view suffix) {
    const auto* const row = std::find_if(std::begin(arithmetics), std::end(arithmetics),
                                         [&](const arithmetic& each) { return each.name == name; });
    check(row != std::end(arithmetics), "unsupported instruction", name);
    step.operation = row->operation;
    step.source = step.result = parse_type(suffix, row->kinds);
    if (name.find(".wide") != std::string_view::npos) step.result.bits *= 2;
    if (name.substr(0, 4) == "setp") step.result = {1, 'p'};
    check(step.source.bits != 8 && step.result.bits <= 64, "unsupported type", suffix);

    step.output = take_register(step.result.bits).slot;
    step.inputs[0] = take_input(step.source.bits);
    step.inputs[1] = take_input(name.substr(0, 2) == "sh" ? 32 : step.source.bits);
    if (row->inputs == 3) step.inputs[2] = take_input(step.result.bits);
    if (row->swapped) std::swap(step.inputs[0], step.inputs[1]);
  }

  void parse_typed(instruction& step, std::string_view name, std::string_view suffix) {
    if (name == "mov") {
      step.source = step.result = parse_type(suffix, "busp");
      step.output = take_register(step.result.bits).slot;
      const bool timer = step.result.bits == 64 && accept_input("%globaltimer");
      step.operation = timer ? opcode::read_timer : opcode::move;
      if (!timer) step.inputs[0] = take_special_or_input(step.source.bits, fit::exact);
    } else if (name == "cvta.to.global" && suffix == ".u64") {
      step.operation = opcode::move;
      step.source = step.result = {64, 'u'};
      step.output = take_register(64).slot;
      step.inputs[0] = take_input(64);
    } else if (name.substr(0, 4) == "cvt.") {
      step.operation = opcode::convert;
      step.result = parse_type(name.substr(3), "us");
      step.source = parse_type(suffix, "us");
      step.output = take_register(step.result.bits, fit::or_wider).slot;
      step.inputs[0] = take_special_or_input(step.source.bits, fit::or_wider);
    } else if (name == "ld.param" || name == "ld.global" || name == "ld.volatile.global") {
      step.operation = name == "ld.param" ? opcode::load_parameter : opcode::load;
      step.source = step.result = parse_type(suffix, "bus");
      step.output = take_register(step.result.bits, fit::or_wider).slot;
      in_.expect(",");
      take_address(step);
    } else if (name == "st.global" || name == "st.volatile.global") {
      step.operation = opcode::store;
      step.source = parse_type(suffix, "bus");
      take_address(step);
      step.inputs[1] = take_input(step.source.bits, fit::or_wider);
    } else {
      parse_arithmetic(step, name, suffix);
    }
  }

  void parse_instruction() {
    instruction step;
    if (in_.accept("@")) {
      step.guard_value = !in_.accept("!");
      step.guard = take_register(1).slot;
    }
    const std::string_view word = in_.take();
    if (word == "bra" || word == "bra.uni") {
      step.operation = opcode::branch;
      branches_.emplace_back(kernel_.code.size(), in_.name());
    } else if (word != "ret" && word != "exit") {
      const std::size_t dot = word.rfind('.');
      check(dot != std::string_view::npos, "unsupported instruction", word);
      parse_typed(step, word.substr(0, dot), word.substr(dot));
    }
    kernel_.code.push_back(step);
  }

  void parse_statement() {
    tokens ahead = in_;
    ahead.take();
    if (ahead.accept(":")) {
      const std::string label = in_.name();
      check(labels_.emplace(label, kernel_.code.size()).second, "declared twice", label);
      in_ = ahead;
      return;
    }
    if (in_.accept(".reg")) {
      parse_registers();
    } else {
      parse_instruction();
    }
    in_.expect(";");
  }

  tokens& in_;
  kernel kernel_;
  std::map<std::string, parameter> parameters_;
  std::map<std::string, declared> registers_;
  std::map<std::string, std::size_t> labels_;
  std::vector<std::pair<std::size_t, std::string>> branches_;
};

/// Each target, with the version of PTX that introduced it.
constexpr std::pair<int, int> targets[] = {
    {30, 30}, {32, 40}, {35, 31},  {37, 41},  {50, 40},  {52, 41},  {53, 42}, {60, 50},
    {61, 50}, {62, 50}, {70, 60},  {72, 61},  {75, 63},  {80, 70},  {86, 71}, {87, 74},
    {89, 78}, {90, 78}, {100, 86}, {103, 88}, {110, 90}, {120, 87}, {121, 88}};

void parse_header(tokens& in, program& result) {
  in.expect(".version");
  const std::string_view version = in.take();
  check(version.size() == 3 && is_digit(version[0]) && version[1] == '.' && is_digit(version[2]),
        "bad version", version);
  result.version = 10 * (version[0] - '0') + (version[2] - '0');

  in.expect(".target");
  const std::string_view name = in.take();
  for (const auto& [target, since] : targets) {
    if (name == "sm_" + std::to_string(target) && result.version >= since) result.target = target;
  }
  check(result.target != 0, "not a target of this version", name);

  in.expect(".address_size");
  in.expect("64");
}

}  // namespace

program parse(std::string_view text) {
  tokens in(text);
  program result;
  parse_header(in, result);
  while (!in.peek().empty()) {
    in.accept(".visible");
    in.expect(".entry");
    const std::string name = in.name();
    check(result.kernels.emplace(name, kernel_parser(in).parse()).second, "declared twice", name);
  }
  return result;
}

}  // namespace stand_in::ptx
