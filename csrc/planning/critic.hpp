// The online and target critics, in one graph, over buffers that are allocated once.
#pragma once

#include <limits>
#include <vector>

#include "planning/beam_search.hpp"
#include "planning/features.hpp"
#include "planning/onnx_session.hpp"

namespace aeroctl {

class Critic {
 public:
  // Runs every batch size, which both checks the graph's shapes and warms the runtime up.
  Critic(std::shared_ptr<const OnnxSession> session, int actions)
      : session_(std::move(session)), values_(kMaxWidth * 2 * actions) {
    for (int count = kMaxWidth; count > 0; --count) {
      Batch batch{session_->tensor(windows_[0][0].data(), {count, kWindow, kFeatures}),
                  session_->tensor(values_.data(), {count, 2, actions})};
      std::string failure;
      if (!session_->run(batch.input, batch.output, &failure)) throw OnnxError(failure);
      batches_.insert(batches_.begin(), std::move(batch));
    }
  }
  Critic(const Critic&) = delete;

  Window& window(int index) { return windows_[index]; }

  // Of the first `count` windows: count x 2 x actions, all NaN if the runtime fails.
  const float* values(int count) {
    if (!session_->run(batches_[count - 1].input, batches_[count - 1].output)) {
      std::fill(values_.begin(), values_.end(), std::numeric_limits<float>::quiet_NaN());
    }
    return values_.data();
  }

 private:
  struct Batch {
    OnnxSession::Handle input, output;
  };

  std::shared_ptr<const OnnxSession> session_;
  std::array<Window, kMaxWidth> windows_{};
  std::vector<float> values_;
  std::vector<Batch> batches_;
};

}  // namespace aeroctl
