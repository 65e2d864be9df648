// Helpers that need LibTorch: seeding, error messages, and tensors in checkpoints.
#pragma once

#include <torch/nn/module.h>
#include <torch/optim/adam.h>
#include <torch/utils.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <memory>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <string>

namespace examples {

/// Seeds every device from the seed and the step. A checkpoint then need not store generator state,
/// whose layout differs by device and release.
inline void seed_step(std::uint32_t seed, std::int64_t step) {
  constexpr std::uint64_t stride = 2654435761;  // 2^32 / the golden ratio, to spread the seeds
  torch::manual_seed(seed * stride + static_cast<std::uint64_t>(step) + 1);
}

/// Prints an error without LibTorch's stack trace, and returns the exit status.
inline int report_failure(const std::string& program, const std::exception& error) {
  const auto* from_torch = dynamic_cast<const c10::Error*>(&error);
  std::cerr << program << ": "
            << (from_torch != nullptr ? from_torch->what_without_backtrace() : error.what())
            << '\n';
  return 1;
}

static_assert(std::endian::native == std::endian::little, "checkpoints are little-endian");

[[nodiscard]] inline nlohmann::json pack(const torch::Tensor& tensor) {
  const torch::Tensor host = tensor.detach().cpu().contiguous();
  const auto* bytes = static_cast<const std::uint8_t*>(host.data_ptr());
  return {{"type", c10::toString(host.scalar_type())},
          {"shape", host.sizes().vec()},
          {"bytes", nlohmann::json::binary({bytes, bytes + host.nbytes()})}};
}

inline void unpack(const nlohmann::json& packed, const torch::Tensor& target) {
  const auto& bytes = packed.at("bytes").get_binary();
  if (packed.at("type") != c10::toString(target.scalar_type()) ||
      packed.at("shape") != nlohmann::json(target.sizes().vec()) ||
      bytes.size() != target.nbytes()) {
    throw std::runtime_error{"a tensor of shape " + packed.at("shape").dump() +
                             " differs in shape or type from the model's"};
  }
  const torch::Tensor host = torch::empty(target.sizes(), target.scalar_type());
  std::memcpy(host.data_ptr(), bytes.data(), bytes.size());
  target.detach().copy_(host);
}

/// A model's parameters and buffers, by name.
[[nodiscard]] inline nlohmann::json pack(const torch::nn::Module& model) {
  auto packed = nlohmann::json::object();
  for (const auto& tensors : {model.named_parameters(), model.named_buffers()}) {
    for (const auto& item : tensors) packed[item.key()] = pack(item.value());
  }
  return packed;
}

inline void unpack(const nlohmann::json& packed, torch::nn::Module& model) {
  for (const auto& tensors : {model.named_parameters(), model.named_buffers()}) {
    for (const auto& item : tensors) unpack(packed.at(item.key()), item.value());
  }
}

/// A model and its Adam state, keyed by parameter name. torch::save would key the state by memory
/// address, in a layout that LibTorch may change.
[[nodiscard]] inline nlohmann::json pack(const torch::nn::Module& model,
                                         const torch::optim::Adam& optimizer) {
  auto moments = nlohmann::json::object();
  for (const auto& item : model.named_parameters()) {
    const auto found = optimizer.state().find(item.value().unsafeGetTensorImpl());
    if (found == optimizer.state().end()) continue;  // not stepped yet
    const auto& state = static_cast<const torch::optim::AdamParamState&>(*found->second);
    moments[item.key()] = {{"step", state.step()},
                           {"exp_avg", pack(state.exp_avg())},
                           {"exp_avg_sq", pack(state.exp_avg_sq())}};
  }
  return {{"weights", pack(model)}, {"adam", std::move(moments)}};
}

inline void unpack(const nlohmann::json& packed, torch::nn::Module& model,
                   torch::optim::Adam& optimizer) {
  unpack(packed.at("weights"), model);
  const auto parameters = model.named_parameters();
  for (const auto& [name, moments] : packed.at("adam").items()) {
    const torch::Tensor& parameter = parameters[name];
    auto state = std::make_unique<torch::optim::AdamParamState>();
    state->step(moments.at("step").get<std::int64_t>());
    state->exp_avg(torch::empty_like(parameter));
    state->exp_avg_sq(torch::empty_like(parameter));
    unpack(moments.at("exp_avg"), state->exp_avg());
    unpack(moments.at("exp_avg_sq"), state->exp_avg_sq());
    optimizer.state()[parameter.unsafeGetTensorImpl()] = std::move(state);
  }
}

}  // namespace examples
