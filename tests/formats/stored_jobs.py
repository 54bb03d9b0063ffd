"""The jobs that wrote samples/. Their inputs come from standard input, so that no path or time is part of a record."""

SALES = "shop,day,x,kind,y\n" + "".join(
    f"{shop},2024-01-0{day},{day},{'ab'[day % 2]},{slope * day + 10 * (day % 2) + 1}\n"
    for shop, slope in [("north", 2), ("south", -1)]
    for day in range(1, 5)
)
SALES_AND_A_NEW_SHOP = SALES + "west,2024-01-01,1,a,0\n"

# One partition is far larger than the others, and did not fit the disk.
EVENTS = "k,n\n" + "".join(f"{key},{key * key}\n" for key in range(1, 7)) + "0,0\n" * 1000
SHUFFLE = ["shuffle", "-", "--by", "k", "--partitions", "3", "--format", "csv", "-o", "out/", "--resume"]

FUNCTIONS = """
#' @rows ahead: future
f = function(Matrix[Double] X) return (Matrix[Double] ahead, Double mean, Integer n, Boolean rises, String note) {
  print("computed")
  if (nrow(X) == 1) stop("too few rows")
  ahead = X[1:2, ]; mean = mean(X); n = nrow(X); rises = as.scalar(X[3, 1] > X[1, 1]); note = "café"
}
"""
APPLY = ["apply", "f.dml", "-", "--by", "shop", "--arg", "X=x,y", "-o", "out.parquet", "--resume"]
APPLY_LONG = [*APPLY, "--time", "day", "--long", "ahead"]

# A record does not notice a change of the file that a loop's body reads.
LOOP = """
R = matrix(0, 3, 2); total = 0
parfor (i in 1:3) {
  factor = as.scalar(read("factor", format="csv"))
  R[i, ] = matrix(i * factor, 1, 2); total += factor
  print("iteration " + i * factor)
}
print(sum(R) + " " + total)
write(R, "R.csv", format="csv")
if (sum(read("gate", format="csv")) == 0) stop("shut")
"""
RUN = ["run", "-s", LOOP, "--job-file", "job", "--resume"]

FIT = ["apply", "ols", "-", "--by", "shop", "--arg", "y=y"]
