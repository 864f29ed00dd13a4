// Scores rows with a model file of XGBoost, LightGBM or CatBoost.
//
//     score_model model.json < rows.txt
//
// The rows are numbers with spaces between, and "nan" where a value is missing.
#include <fstream>
#include <hasten/hasten.hpp>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: score_model MODEL < ROWS");
  const std::ifstream file(argv[1], std::ios::binary);
  if (!file) throw std::invalid_argument(std::string("cannot open ") + argv[1]);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  const hasten::TreeModel model = hasten::read_model(bytes.view()).model;

  std::vector<double> values;
  for (std::string word; std::cin >> word;) {
    std::size_t used = 0;
    values.push_back(std::stod(word, &used));
    if (used != word.size()) throw std::invalid_argument(word + " is not a number");
  }
  const hasten::Index columns = model.features();
  const hasten::Index rows = std::ssize(values) / columns;
  if (rows * columns != std::ssize(values))
    throw std::invalid_argument("each row needs " + std::to_string(columns) + " numbers");

  constexpr bool raw = false;
  hasten::Matrix scores(rows, model.columns(raw));
  hasten::predict({}, model, hasten::row_major(values.data(), rows, columns), hasten::Rounds{}, raw,
                  scores.mutable_view());

  std::cout.precision(9);
  for (hasten::Index i = 0; i < rows; ++i) {
    for (const double score : scores.row(i)) std::cout << score << ' ';
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
