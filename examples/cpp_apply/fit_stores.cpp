// Fits sales to promotions in each store, with the bundled `ols`.
#include <fanfold/apply.h>

#include <iostream>

int main(int count, char** words) {
  if (count != 3) {
    std::cerr << "usage: fit_stores SALES OUTPUT\n";
    return 2;
  }
  fanfold::ApplyOptions options;
  options.function = "ols";
  options.inputs = {words[1]};
  options.by = {"store"};
  options.arguments = {{"X", "promo"}, {"y", "sales"}};
  options.output = words[2];
  try {
    const fanfold::ApplyReport report = fanfold::apply(options);
    std::cout << report.groups << " stores, of which " << report.failed_groups << " failed\n";
  } catch (const fanfold::Error& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}
