// The limits and tolerances here are libsvm's, since the results depend on them.
#include "algorithms/svm/probabilities.hpp"

#include <cmath>
#include <numeric>

#include "algorithms/libsvm_shuffle.hpp"
#include "core/linalg.hpp"
#include "hasten/random.hpp"

namespace hasten::algorithms {

double Sigmoid::operator()(double decision) const {
  const double score = slope * decision + offset;
  const double odds = std::exp(-std::abs(score));
  return (score >= 0 ? odds : 1) / (1 + odds);
}

Sigmoid fit_sigmoid(Doubles decisions, Index positives) {
  const auto first = static_cast<double>(positives);
  const auto second = static_cast<double>(std::ssize(decisions) - positives);
  const auto target = [&](Index i) {
    return i < positives ? (first + 1) / (first + 2) : 1 / (second + 2);
  };
  const auto loss_of = [&](const Sigmoid& sigmoid) {
    double loss = 0;
    for (Index i = 0; i < std::ssize(decisions); ++i) {
      const double score = sigmoid.slope * decisions[i] + sigmoid.offset;
      loss += target(i) * score - std::min(score, 0.0) + std::log1p(std::exp(-std::abs(score)));
    }
    return loss;
  };
  Sigmoid sigmoid{0, std::log((second + 1) / (first + 1))};
  double loss = loss_of(sigmoid);
  for (int iteration = 0; iteration < 100; ++iteration) {
    Sigmoid gradient;
    Sigmoid curvature{1e-12, 1e-12};
    double mixed = 0;
    for (Index i = 0; i < std::ssize(decisions); ++i) {
      const double probability = sigmoid(decisions[i]);
      const double variance = probability * (1 - probability);
      gradient.slope += decisions[i] * (target(i) - probability);
      gradient.offset += target(i) - probability;
      curvature.slope += decisions[i] * decisions[i] * variance;
      curvature.offset += variance;
      mixed += decisions[i] * variance;
    }
    if (std::max(std::abs(gradient.slope), std::abs(gradient.offset)) < 1e-5) break;
    const double determinant = curvature.slope * curvature.offset - mixed * mixed;
    const Sigmoid step{(mixed * gradient.offset - curvature.offset * gradient.slope) / determinant,
                       (mixed * gradient.slope - curvature.slope * gradient.offset) / determinant};
    const double descent = gradient.slope * step.slope + gradient.offset * step.offset;
    for (double length = 1;; length /= 2) {
      if (length < 1e-10) return sigmoid;
      const Sigmoid trial{sigmoid.slope + length * step.slope,
                          sigmoid.offset + length * step.offset};
      const double trial_loss = loss_of(trial);
      if (!(trial_loss < loss + 1e-4 * length * descent)) continue;
      sigmoid = trial;
      loss = trial_loss;
      break;
    }
  }
  return sigmoid;
}

std::vector<std::int32_t> shuffled_places(Index count, std::uint32_t seed) {
  RandomState random(seed);
  std::vector<std::int32_t> places(count);
  std::iota(places.begin(), places.end(), 0);
  shuffle(random, places);
  return places;
}

void couple_pairs(Doubles pairwise, Matrix& form, std::span<double> probabilities) {
  const Index classes = std::ssize(probabilities);
  std::ranges::fill(form.values(), 0);
  for (Index i = 0, pair = 0; i < classes; ++i) {
    for (Index j = i + 1; j < classes; ++j) {
      const double wins = std::clamp(pairwise[pair++], 1e-7, 1 - 1e-7);
      form(i, i) += (1 - wins) * (1 - wins);
      form(j, j) += wins * wins;
      form(i, j) = form(j, i) = -wins * (1 - wins);
    }
  }
  // Coordinate steps on pᵀ form p, each followed by a return to a sum of one.
  std::ranges::fill(probabilities, 1 / static_cast<double>(classes));
  std::vector<double> image(classes);
  for (Index sweep = 0; sweep < std::max<Index>(classes, 100); ++sweep) {
    for (Index i = 0; i < classes; ++i) image[i] = dot(form.row(i), probabilities);
    const double level = dot(image, probabilities);
    const auto is_level = [&](double value) {
      return std::abs(value - level) < 0.005 / static_cast<double>(classes);
    };
    if (std::ranges::all_of(image, is_level)) return;
    for (Index i = 0; i < classes; ++i) {
      const double change = (dot(image, probabilities) - image[i]) / form(i, i);
      probabilities[i] += change;
      add_scaled(image, form.row(i), change);
      scale(image, 1 / (1 + change));
      scale(probabilities, 1 / (1 + change));
    }
  }
}

}  // namespace hasten::algorithms
