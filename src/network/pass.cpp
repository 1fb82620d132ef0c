#include "network/pass.h"

#include "simd/kernels.h"

namespace discern {

Pass::Pass(const Network& network, std::size_t capacity) : network_(&network), ones_(capacity, 1) {
  for (const std::size_t width : network.widths()) {
    values_.emplace_back(capacity, width);
    slopes_.emplace_back(capacity, width);
  }
}

simd::Product Pass::layer_product(std::size_t layer) {
  const Network::Layer& shape = network_->layers()[layer];
  simd::Product product;
  product.rows = rows_;
  product.depth = shape.inputs;
  product.cols = padded(shape.outputs);
  product.a = values_[layer][0];
  product.a_stride = values_[layer].stride();
  product.b = &network_->parameters()[shape.offset];
  product.b_stride = shape.stride;
  product.c = values_[layer + 1][0];
  product.c_stride = values_[layer + 1].stride();
  product.bias = &network_->parameters()[shape.row(shape.inputs)];
  return product;
}

void Pass::forward(std::size_t rows) {
  rows_ = rows;
  const std::size_t layers = network_->layers().size();
  for (std::size_t l = 0; l < layers; ++l) {
    simd::Product product = layer_product(l);
    product.rectify = l + 1 < layers;
    simd::kernels().network.multiply(product);
  }
}

void Pass::backward(bool to_input) {
  for (std::size_t l = network_->layers().size(); l-- > (to_input ? 0 : 1);) {
    const Network::Layer& shape = network_->layers()[l];
    simd::Product product;
    product.rows = rows_;
    product.depth = shape.outputs;
    product.cols = padded(shape.inputs);
    product.a = slopes_[l + 1][0];
    product.a_stride = slopes_[l + 1].stride();
    product.b = network_->transposed(l)[0];
    product.b_stride = network_->transposed(l).stride();
    product.c = slopes_[l][0];
    product.c_stride = slopes_[l].stride();
    product.gate = l > 0 ? values_[l][0] : nullptr;
    simd::kernels().network.multiply(product);
  }
}

// Near a row the network is affine, so with c = dloss/df and v = dloss/dg, the loss changes as
// c f(x) + v . g does: that is the same affine map applied to c x + v, with its biases times c.
// One more forward sweep through the frozen gates thus serves the loss and the penalty together.
void Pass::find_penalised_gradient(const float* loss_slopes, const float* slope_weights) {
  for (std::size_t i = 0; i < rows_; ++i) {
    float* x = values_[0][i];
    const float* g = slopes_[0][i];
    for (std::size_t j = 0; j < network_->inputs(); ++j) {
      x[j] = loss_slopes[i] * x[j] + slope_weights[i] * g[j];
    }
  }
  for (std::size_t l = 0; l + 1 < network_->layers().size(); ++l) {
    simd::Product product = layer_product(l);
    product.bias_scale = loss_slopes;
    product.gate = product.c;
    simd::kernels().network.multiply(product);
  }
  multiply_out_gradient(loss_slopes);
}

void Pass::multiply_out_gradient(const float* bias_inputs) {
  gradient_.resize(network_->parameters().size());
  for (std::size_t l = 0; l < network_->layers().size(); ++l) {
    const Network::Layer& shape = network_->layers()[l];
    simd::Product product;
    product.rows = shape.inputs;
    product.depth = rows_;
    product.cols = padded(shape.outputs);
    product.a = values_[l][0];
    product.a_stride = 1;
    product.a_step = values_[l].stride();
    product.b = slopes_[l + 1][0];
    product.b_stride = slopes_[l + 1].stride();
    product.c = &gradient_[shape.offset];
    product.c_stride = shape.stride;
    simd::kernels().network.multiply(product);

    product.rows = 1;
    product.a = bias_inputs;
    product.a_step = 1;
    product.c = &gradient_[shape.row(shape.inputs)];
    simd::kernels().network.multiply(product);
  }
}

}  // namespace discern
